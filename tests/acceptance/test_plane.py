"""cowscore on a running, unedited Plane. Skipped without its address and keys: see docs/plane.md."""

import json
import os
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.acceptance.plane_site import VARIABLES, Plane
from tests.acceptance.plane_workflows import WORKFLOWS, issue

pytestmark = pytest.mark.skipif(not all(map(os.environ.get, VARIABLES)), reason=f"needs {', '.join(VARIABLES)}")

# The person's request leaves at a different moment of each promotion.
RACE = """
import httpx, threading
from cowscore_django import promote_session
for number, session in enumerate(%r):
    options = dict(url=%r, headers={"X-Api-Key": %r}, json={"name": "Raced"}, trust_env=False, timeout=60)
    person = threading.Timer(0.02 * number, httpx.post, kwargs=options)
    person.start()
    print(promote_session(session).method)
    person.join()
"""


@pytest.fixture(scope="module")
def plane():
    plane = Plane()
    plane.seed()
    plane.load([{"slug": f"{name}-{plane.tag}", "prompt": flow.prompt} for name, flow in WORKFLOWS.items()])
    yield plane
    plane.person().delete("")
    plane.http.close()


@pytest.fixture(scope="class")
def every_table_unchanged(plane):
    before = plane.settled_checksums()
    assert len(before) > 100
    yield
    after = plane.settled_checksums()
    assert [table for table in after if after[table] != before[table]] == []


@pytest.fixture(scope="class")
def task(plane):
    """Records a workflow's reference, once, and gives the task's slug."""
    recorded = set()

    def task(name):
        slug = f"{name}-{plane.tag}"
        if name not in recorded:
            session = plane.control.open(task=slug, role="reference")
            WORKFLOWS[name].reference(plane.person(session), plane)
            plane.control.finish(session)
            recorded.add(name)
        return slug

    return task


@pytest.mark.usefixtures("every_table_unchanged")
class TestInSessions:
    @pytest.mark.parametrize("name", WORKFLOWS)
    def test_another_user_passes_by_another_route(self, plane, task, name):
        session = plane.control.open(task=task(name))
        WORKFLOWS[name].right(plane.agent(session), plane)
        score = plane.control.score(session)["score"]
        assert (score["passed"], score["overall"]) == (True, 1), score["feedback"]

    @pytest.mark.parametrize("name", WORKFLOWS)
    def test_a_wrong_attempt_fails_at_the_wrong_operation(self, plane, task, name):
        api = plane.agent(session := plane.control.open(task=task(name)))
        wrong = [api.count for _ in WORKFLOWS[name].wrong(api, plane)]
        document = plane.control.score(session)
        assert not document["score"]["passed"]
        blamed = [step["number"] for step in document["operations"] if step["score"]["cause"]]
        assert blamed == wrong, document["score"]["feedback"]

    def test_a_delete_cascades_inside_the_session(self, plane):
        api = plane.agent(session := plane.control.open(), strict=False)
        api.delete(issue(plane, "epic"))
        assert api.request("GET", issue(plane, "child")).status_code == 404
        document = plane.control.finish(session)
        assert {"issues", "issue_comments"} <= {change["table"] for change in document["operations"][0]["changes"]}
        assert plane.other_key not in json.dumps(document)

    def test_a_duplicate_label_is_refused_and_the_session_goes_on(self, plane):
        api = plane.agent(plane.control.open(), strict=False)
        names = ("bug", "new", "new")
        assert [api.request("POST", "labels/", name=name).status_code for name in names] == [409, 201, 409]

    def test_the_url_prefix_joins_a_session(self, plane):
        session = plane.control.open()
        plane.agent().post(f"/api/_cowscore/s/{session}{plane.project_url}labels/", name="by prefix")
        assert "by prefix" in [label["name"] for label in plane.agent(session).get("labels/")["results"]]

    @pytest.mark.parametrize("name", ["create-issue", "close-bugs", "delete-issue"])
    def test_three_trials_at_once(self, plane, task, name):
        sessions, together = [plane.control.open(task=task(name)) for _ in range(3)], threading.Barrier(3)

        def trial(session):
            together.wait()
            WORKFLOWS[name].right(plane.agent(session), plane)
            return plane.control.score(session)["score"]["passed"]

        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(trial, sessions)) == [True] * 3


class TestBesidePeople:
    def test_a_duplicate_label_is_refused_outside_too(self, plane):
        assert plane.person(strict=False).request("POST", "labels/", name="bug").status_code == 409

    def test_a_person_with_the_same_key_creates_issues_in_the_same_project(self, plane, record_property):
        def create():
            began = time.perf_counter()
            plane.person().post("work-items/", name="By a person")
            return round(1000 * (time.perf_counter() - began))

        times = {"no session": [create() for _ in range(20)], "idle session": []}
        agent, stop = plane.person(plane.control.open()), threading.Event()
        for _ in range(20):
            agent.post("work-items/", name="By an agent")
            times["idle session"].append(create())

        def keep_busy():
            while not stop.is_set():
                agent.post("work-items/", name="By an agent")

        with ThreadPoolExecutor(1) as pool:
            busy = pool.submit(keep_busy)
            try:
                times["busy session"] = [create() for _ in range(20)]
            finally:
                stop.set()
            busy.result()
        for name, values in times.items():
            record_property(name, f"median {statistics.median(values):.0f} ms, slowest {max(values)} ms")
        assert max(map(max, times.values())) < 10_000  # held up, it would wait out HOLD_SECONDS, which is 30
        real = plane.person().get("work-items/?per_page=100")["results"]
        assert [item["name"] for item in real if item["name"].startswith("By")] == ["By a person"] * 60

    def test_a_promotion_makes_the_issue_real(self, plane):
        made = plane.agent(session := plane.control.open()).post("work-items/", name="Promoted", labels=[plane["ui"]])
        plane.control.finish(session)
        plane.manage("cowscore", "promote", session)
        real = plane.person().get(f"work-items/{made['id']}/")
        assert (real["sequence_id"], real["labels"]) == (made["sequence_id"], [plane["ui"]])
        assert plane.person().post("work-items/", name="Next")["sequence_id"] == made["sequence_id"] + 1

    def test_copying_rows_refuses_a_number_that_a_person_has_taken(self, plane):
        made = plane.agent(session := plane.control.open()).post("work-items/", name="Too late")
        plane.control.finish(session)
        assert plane.person().post("work-items/", name="First")["sequence_id"] == made["sequence_id"]
        refused = plane.manage("cowscore", "promote", session, "--rows", check=False)
        assert (refused.returncode, "sequence_id" in refused.stdout + refused.stderr) == (1, True)
        assert plane.person(strict=False).request("GET", f"work-items/{made['id']}/").status_code == 404

    def test_a_comment_that_quotes_a_taken_number_is_warned_of(self, plane):
        agent = plane.agent(session := plane.control.open())
        made = agent.post("work-items/", name="Second", assignees=[plane["person"]])
        quote = f"Filed {plane.tag.upper()}-{made['sequence_id']}"
        agent.post(f"work-items/{plane['login']}/comments/", comment_html=f"<p>{quote}</p>")
        plane.control.finish(session)
        plane.person().post("work-items/", name="First")
        promotion = json.loads(plane.manage("cowscore", "promote", session, "--json").stdout)
        assert plane.person().get(f"work-items/{made['id']}/")["sequence_id"] == made["sequence_id"] + 1
        assert [quote in warning for warning in promotion["warnings"]] == [True]

    def test_twenty_promotions_race_a_persons_new_issues(self, plane):
        sessions = [plane.control.open() for _ in range(20)]
        for session in sessions:
            plane.agent(session).post("work-items/", name="Raced", labels=[plane["ui"]])
            plane.control.finish(session)
        request = f"{plane.url}{plane.project_url}work-items/", plane.key
        assert plane.python(RACE % (sessions, *request)).split()[-20:] == ["rerun"] * 20
        items = plane.person().get("work-items/?per_page=1000")["results"]
        assert len({item["sequence_id"] for item in items if item["name"] == "Raced"}) == 40
        assert len({item["sequence_id"] for item in items}) == len(items)

    @pytest.mark.parametrize("name", WORKFLOWS)
    def test_each_workflow_previews_as_it_was_recorded(self, plane, name):
        WORKFLOWS[name].right(plane.agent(session := plane.control.open()), plane)
        plane.control.finish(session)
        preview = json.loads(plane.manage("cowscore", "promote", session, "--dry-run", "--json", check=False).stdout)
        assert (preview["method"], preview["conflicts"]) == ("rerun", [])
