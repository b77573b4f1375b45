"""A database that a release wrote, after `migrate` on today's code. No test needs another to have run."""

import html
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from devtools.services.processes import wait_until
from tests.release import readings, stage
from tests.release.readings import differences

HOST_TABLES = ("auth_user", "authtoken_token", "tracker_")


def host_rows(database):
    tables = [table for table in database.tables() if table.startswith(HOST_TABLES)]
    with database.connect() as connection:
        return {
            table: [row for (row,) in connection.execute(f"SELECT to_jsonb(t) FROM {table} t ORDER BY t")]
            for table in tables
        }


@pytest.fixture(scope="module", params=stage.RELEASES)
def old(request, services):
    """The upgraded site. `read` and `rows_after` are taken before any test has changed it."""
    expected = stage.load(request.param, "expected.yaml")
    with stage.empty_host(services) as (site, mailbox), ThreadPoolExecutor() as background, ExitStack() as cleanup:
        stage.restore(site, request.param)
        old = SimpleNamespace(site=site, mailbox=mailbox, expected=expected, ids=expected["ids"])
        old.feedback = dict(site.database.query("SELECT session_id::text, feedback FROM cowscore_score"))
        old.rows_before = host_rows(site.database)
        site.manage("migrate")
        old.rows_after = host_rows(site.database)
        worker = background.submit(site.worker)
        cleanup.callback(lambda: worker.result().stop())
        old.server = site.serve(workers=1)
        cleanup.callback(old.server.stop)
        old.admin = stage.admin_client(old.server)
        old.read = readings.read(site, old.admin, old.ids)
        old.documents = {id: old.server.control.get(id) for id in old.ids.values()}
        worker.result()
        yield old


def test_migrating_leaves_the_hosts_rows_alone(old):
    assert old.rows_before["tracker_issue"]
    assert list(differences(old.rows_before, old.rows_after)) == []


@pytest.mark.parametrize("part", ["sessions", "runs", "audit"])
def test_what_was_stored_reads_the_same(old, part):
    assert list(differences(old.expected[part], old.read[part])) == []


def test_stored_feedback_is_kept(old):
    assert old.feedback
    assert {id: old.documents[id]["score"]["feedback"] for id in old.feedback} == old.feedback


def test_the_commands_print_it_and_the_doctor_is_content(old):
    ids = [old.ids[name] for name in ("recorded", "fails-expectation", "fails-reference", "waiting", "open")]
    shows = [["show", id] for id in ids]
    others = [["list", "--limit", "100"], ["report", "bad"], ["report", "bad", "--format", "html"], ["doctor"]]
    *shown, listed, report, page, _ = stage.cowscore(old.site, *shows, *others)  # each must exit with 0
    for id, text in zip(ids, shown, strict=True):
        assert id in text
        assert id[:8] in listed
    assert "/api/issues/{pk}/" in report
    assert "/api/issues/{pk}/" in page


def test_the_admin_pages_open(old):
    """Follows the links from each list. Of operations and audit entries, which are many, it takes a sample."""
    in_depth = tuple(old.ids[name] for name in ("waiting", "passes-expectation", "fails-reference"))

    def wanted(path):
        if "/operations/" in path or path.endswith("/draft/"):
            return any(id in path for id in in_depth)
        return not re.search(r"/auditentry/\d*[1-9]/", path)

    pages = {}
    waiting = [f"/admin/cowscore/{model}/" for model in ("session", "task", "run", "review", "auditentry")]
    while waiting:
        if (path := waiting.pop()) not in pages:
            response = old.admin.get(path)
            assert response.status_code == 200, path
            pages[path] = html.unescape(response.text)
            waiting += filter(wanted, re.findall(r'href="(/admin/cowscore/[^"?#]*)["#]', pages[path]))

    def about(name):
        return "".join(text for path, text in pages.items() if old.ids[name] in path)

    for name, facts in old.expected["sessions"].items():
        for operation in facts["operations"]:
            assert operation["request"].split()[1] in about(name), name
    assert "Ça y est ✓" in about("passes-expectation")
    assert "WEB-7 was assigned to you" in about("waiting")
    everything = "".join(pages.values())
    for text in ("Make WEB-6 urgent.", "All sent.", "A fine label."):  # a task, a transcript, an audit entry
        assert text in everything


def test_scoring_again_gives_the_same(old):
    scored = {name: facts for name, facts in old.expected["sessions"].items() if "score" in facts}
    assert {facts["score"]["passed"] for facts in scored.values()} == {True, False}
    stage.cowscore(old.site, ["score", *(old.ids[name] for name in scored)])
    again = {name: readings.session(old.server.control.get(old.ids[name])) for name in scored}
    assert list(differences(scored, again)) == []


def test_a_scoring_job_that_waited_in_the_broker_is_done(old):
    send = f"from evalsite.celery import app; app.send_task('cowscore.score', [{old.ids['unscored']!r}])"
    old.site.run("-c", send, check=True)
    score = wait_until(lambda: old.server.control.get(old.ids["unscored"])["score"], "the worker to score it")
    assert (score["passed"], score["reference"]) == (True, old.ids["recorded"])


def test_old_tasks_and_references_judge_a_new_session(old):
    def judge():
        session = old.server.control.open(task="release-by-recording")
        old.server.client(session=session).patch("/api/issues/6/", json={"priority": "urgent"}).raise_for_status()
        score = old.server.control.score(session)["score"]
        assert score["passed"], score["feedback"]
        return score["reference"]

    first = judge()
    stage.cowscore(old.site, ["adopt", first, "--retire"])
    assert {first, judge()} == {old.ids["recorded"], old.ids["adopted"]}
    assert old.server.client().get("/api/issues/6/").json()["priority"] == "low"


def test_a_run_takes_another_trial(old):
    run = ["run", "--label", "good", "--agent", "tests.release.agent.obey", "--base-url", old.server.url, *stage.LOGIN]
    more = ["--tag", "scripted", "--trials", "3", "--resume"]
    report = json.loads(stage.cowscore(old.site, [*run, *more], ["report", "good", "--json"])[1])
    assert (report["trials"], report["passed"]) == (3, 3)
    assert list(differences(old.expected["runs"]["good"]["results"], report["results"][:2])) == []


def test_the_open_session_goes_on(old):
    inside, outside = old.server.client(session=old.ids["open"]), old.server.client()

    def seen(client):
        return client.get("/api/issues/2/").json()["state"] == 5, client.get("/api/labels/8/").status_code

    assert seen(inside) == (True, 404)
    cached = inside.get("/extras/cached/").json()
    assert cached == {"plain": "open", "redis": "open", "report": None, "members": ["open"]}
    assert inside.get("/extras/file/attachments/open.txt").content == b"Held until promotion.\n"

    inside.post("/api/comments/", json={"issue": 7, "body": "Both are done."}).raise_for_status()
    score = old.server.control.score(old.ids["open"], answer="I moved two.")["score"]
    assert score["passed"], score["feedback"]

    assert seen(outside) == (False, 200)
    assert outside.get("/extras/file/attachments/open.txt").status_code == 404
    assert not old.site.database.query("SELECT 1 FROM tracker_comment WHERE body = 'Both are done.'")


def test_waiting_work_is_promoted_and_its_effects_go_out(old):
    real, query = old.server.client(), old.site.database.query
    real.post("/extras/cached/", data={"value": "production's", "report": "production's"}).raise_for_status()

    def mail():
        return sorted((subject, to, body) for to, subject, body in old.mailbox.messages if "WEB-7" in subject)

    def tasks_done():
        later = query("""SELECT count(*) FROM tracker_activity WHERE changed::text LIKE '%later%'""")
        return later + query("SELECT count(*) FROM tracker_label WHERE name = 'from a held task'")

    assert old.ids["waiting"] in old.admin.get("/admin/cowscore/review/").text
    assert (mail(), tasks_done()) == ([], [(0,), (0,)])

    [printed] = stage.cowscore(old.site, ["promote", old.ids["waiting"], "--by", "Rosa", "--json"])
    result = json.loads(printed)
    assert (result["status"], result["remaining"], result["unreleased"]) == ("promoted", [], [])

    assert real.get("/api/issues/7/").json()["assignees"] == [5]
    assert real.get("/api/issues/5/").status_code == 404
    assert query("SELECT issue_id FROM tracker_comment WHERE body = 'This waited for review.'") == [(7,)]
    [(name,)] = query("SELECT file FROM tracker_attachment WHERE file LIKE '%waiting%'")
    assert (old.site.directory / "media" / name).read_bytes() == b"Held until promotion.\n"
    # Promotion deletes the keys that the session wrote. Had the blocked HTTP request been sent, they would be set.
    assert real.get("/extras/cached/").json() == {"plain": None, "redis": None, "report": None, "members": []}

    wait_until(lambda: len(mail()) >= 2 and tasks_done() == [(1,), (1,)], "the worker to run the held tasks")
    from_the_task, held = mail()
    assert held[:2] == ("WEB-7 was assigned to you", ["tester@example.com"])
    assert (from_the_task[0], from_the_task[2]) == ("New comment on WEB-7", "This waited for review.")


def test_an_email_left_in_the_outbox_is_released_once(old):
    def sent():
        return [to for to, subject, _ in old.mailbox.messages if subject == "API-1 was assigned to you"]

    code = "from cowscore_django.promotion import release_pending; release_pending(); release_pending()"
    old.site.manage("shell", "-c", code)
    assert sent() == [["support@example.com"]]
