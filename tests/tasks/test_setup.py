"""`setup` and `vars`."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone

from cowscore_django import finish_session, open_session, promote_session, references, suites
from cowscore_django.errors import CowscoreError, NotOpen
from cowscore_django.maintenance import prune
from cowscore_django.models import Session
from evalsite.tracker.models import Issue, Label
from tests.references.conftest import HEADERS

SETUP = """
setup:
  - {create: tracker.Label, values: {name: planted}, save: label}
  - {method: POST, path: /api/issues/, json: {project: 1, title: Twin, labels: ["${label.pk}"]}, save: twin}
prompt: Raise ${twin.key}.
"""
EXPECT = SETUP + "expect: [{update: tracker.Issue, where: {labels__name: planted}, set: {priority: high}}]"
SCRIPT = SETUP + 'reference: [{method: PATCH, path: "/api/issues/${twin.id}/", json: {priority: high}}]'
RAISE = ("PATCH", "issues/{twin_id}", {"priority": "high"})
LOWER = ("PATCH", "issues/{twin_id}", {"priority": "low"})
WITH_ID = '\nforbid: [{delete: tracker.Issue, where: {pk: "${twin.id}"}}]'


@pytest.mark.parametrize("keys", [EXPECT + WITH_ID, SCRIPT], ids=["expect", "reference"])
def test_the_agent_sees_the_set_up_and_the_score_does_not(define, attempt, unchanged, keys):
    task = define(keys)
    with unchanged():
        right, wrong, idle = attempt(task, RAISE), attempt(task, LOWER), attempt(task)
    assert (right.passed, right.extra, right.session.operation_count, right.stale) == (True, 0, 1, False)
    assert (wrong.passed, wrong.first_wrong, idle.passed, idle.missing) == (False, 1, False, 1)
    assert right.session.asked == "Raise WEB-21."
    assert not wrong.warnings  # in particular, the re-runs had the set-up too


def test_a_recorded_reference_lends_its_set_up(define, attempt):
    task = define(SETUP + WITH_ID)
    recorded = attempt(task, RAISE, role="reference").session
    right, wrong, idle = attempt(task, RAISE, headers=None), attempt(task, LOWER), attempt(task)
    assert (right.passed, wrong.passed, idle.passed) == (True, False, False)
    assert right.session.setup_id == recorded.setup_id
    assert suites.staleness(recorded) == []


def test_parallel_trials_plant_the_same_unique_value(define, attempt):
    task = define(SCRIPT)

    def trial(_):
        try:
            return attempt(task, ("GET", "labels"), RAISE, ("GET", "issues")).passed
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(trial, range(4))) == [True] * 4


def test_limits_and_policies_are_the_agents_alone(define, launch, cowscore):
    policy = {"name": "no new issues", "model": "tracker.Issue", "actions": ["insert"], "then": "reject"}
    server = launch.server(cowscore={"LIMITS": {"operations": 2}, "POLICIES": [policy]})
    session = server.control.open(task=define(EXPECT).slug, headers=HEADERS)
    api = server.client(session=session)
    assert api.get("/api/issues/", params={"label_name": "planted"}).json()["count"] == 1
    assert api.post("/api/issues/", json={"project": 1, "title": "Mine"}).status_code == 403
    assert [each["number"] for each in server.control.finish(session)["operations"]] == [1, 2]


def test_a_set_up_is_never_promoted(define, attempt, restore_seed, unchanged):
    task = define(EXPECT + WITH_ID)
    on_planted = attempt(task, RAISE).session
    with unchanged():
        for rows in (False, True):
            with pytest.raises(CowscoreError):
                promote_session(on_planted, rows=rows)
        with pytest.raises(NotOpen):
            promote_session(on_planted.setup_id)
    promotion = promote_session(attempt(task, ("PATCH", "issues/7", {"estimate": 13})).session)
    assert "never promoted" in promotion.warnings[0]
    assert Issue.objects.get(pk=7).estimate == 13
    assert not Issue.objects.filter(title="Twin").exists()
    assert not Label.objects.filter(name="planted").exists()


def test_real_rows_that_the_set_up_changed_are_not_productions_work(define, attempt, restore_seed):
    task = define("""
        setup: [{method: POST, path: /api/issues/bulk-update/, json: {ids: [3, 5, 7], estimate: 77, priority: urgent}}]
        expect: [{update: tracker.Issue, where: {estimate: 77}, set: {priority: low}}]
    """)
    lower = [("PATCH", f"issues/{pk}", {"priority": "low"}) for pk in (3, 5, 7)]
    assert attempt(task, *lower).passed
    assert attempt(task, *lower[:2]).missing == 1  # in the real data, issue 7 is low and is not in `where`
    gone = attempt(task, *lower[:2], lambda: Issue.objects.filter(pk=7).update(deleted_at=timezone.now()))
    assert [each["rule"] for each in gone.excused] == ["deleted-outside"]


def test_the_set_ups_cache_writes_reach_the_agent(define, api):
    before = api().get("/api/projects/1/stats/").json()
    session = open_session(define(EXPECT), headers=HEADERS)
    assert api(session=session.pk).get("/api/projects/1/stats/").json() != before
    assert api().get("/api/projects/1/stats/").json() == before


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        (EXPECT, "Step 2 of the set-up (POST /api/issues/) failed: it answered 401"),
        ("setup: [{create: tracker.Label, values: {name: bug}}]", "Step 1 of the set-up failed: duplicate key"),
        ("setup: [{create: tracker.Comment, values: {issue__priority: low}}]", "issue finds more than one row"),
        ("vars: {a: {one: tracker.Issue, where: {pk: 999}}}", 'The variable "a" cannot be checked: it finds no row'),
        ("vars: {a: {one: tracker.Issue, where: {cycle: null}}}\nprompt: ${a.cycle.name}", "has no cycle"),
    ],
)
def test_a_failed_instance_is_an_errored_session_and_leaves_nothing(define, keys, reason):
    before = Session.objects.count()
    session = open_session(define(keys))
    assert (session.status, Session.objects.count()) == ("errored", before + 1)
    assert reason in session.reason


def test_open_takes_headers_and_a_seed_and_prune_keeps_a_set_up_in_use(define, cowscore):
    header = ("--header", f"Authorization: {HEADERS['Authorization']}")
    opened = json.loads(cowscore("open", "--task", define(EXPECT).slug, *header, "--seed=1", "--json").stdout)
    assert (opened["prompt"], opened["values"]["twin.key"], opened["operations"]) == ("Raise WEB-21.", "WEB-21", [])
    session = finish_session(opened["id"], score=False)
    setup = Session.objects.filter(pk=session.setup_id)
    setup.update(finished_at=timezone.now() - timedelta(days=1))
    assert not prune.prunable(30).filter(pk=session.setup_id).exists()
    assert prune.delete_sessions(setup) == []
    session.delete()
    assert prune.delete_sessions(prune.prunable(30).filter(pk=session.setup_id)) == [session.setup_id]


def test_a_seed_draws_the_same_row_while_others_come_and_go(define, restore_seed):
    task = define("""
        setup: [{create: tracker.Label, values: {name: one}}, {create: tracker.Label, values: {name: two}}]
        vars: {a: {one: tracker.Label}, b: {one: tracker.Label, where: {not: {pk: "${a.pk}"}}}}
        prompt: ${a.name}|${b.name}
        answer: x
    """)

    def prompts():
        return [open_session(task, seed=seed).asked.split("|") for seed in range(8)]

    first = prompts()
    assert all(a != b for a, b in first)
    assert len({a for a, _ in first}) > 3
    assert {"one", "two"} & {name for pair in first for name in pair}
    Label.objects.filter(name=first[0][0]).update(name="renamed")
    Label.objects.exclude(name__in=["renamed", *(name for pair in first for name in pair)]).delete()
    assert prompts() == [
        ["renamed" if name == first[0][0] != "one" != name != "two" else name for name in p] for p in first
    ]


def test_a_recorded_reference_with_vars_is_used_on_its_own_instance(define, attempt):
    task = define("vars: {a: {one: tracker.Issue}}\nprompt: Estimate ${a.pk}.")
    work = ("PATCH", "issues/{a_pk}", {"estimate": 99})
    recorded = attempt(task, work, role="reference").session
    score = attempt(task, work)
    assert (score.passed, score.session.asked) == (True, recorded.asked)


def test_dates_and_text_that_names_nothing(define, attempt, restore_seed):
    Issue.objects.filter(pk=7).update(title="${today} a+b")
    task = define("""
        vars: {a: {one: tracker.Issue, where: {pk: 7}}}
        prompt: ${today + 7} ${HOME} $${today} ${a.title}
        answer: {regex: "^${a.title}$"}
    """)
    score = attempt(task, answer="${today} a+b")
    assert score.session.asked == f"{timezone.localdate() + timedelta(7)} ${{HOME}} ${{today}} ${{today}} a+b"
    assert score.passed


def test_a_released_file_keeps_its_dollar_signs(define, attempt):
    task = define('prompt: Say ${x} $${y}\nexpect: [{create: tracker.Label, values: {name: "${x}"}}]')
    score = attempt(task, ("POST", "labels", {"name": " ${x}"}))
    assert (score.passed, score.session.asked) == (True, "Say ${x} $${y}")


def test_a_draft_is_a_whole_file_with_the_set_up(define, attempt):
    work = [RAISE, ("PATCH", "issues/7", {"state": 5, "assignees": [3]})]
    session = attempt(define(EXPECT + WITH_ID), *work).session
    text = references.draft(session)
    assert "where: {title: Twin}" in text
    assert "state__name: Done" in text
    assert all(word in text for word in ("Left out", "tracker.Issue.completed_at", "tracker.Activity", "developer@"))
    [loaded] = suites.load_text(text)
    assert (loaded.task, attempt(loaded.task, *work).passed, attempt(loaded.task, RAISE).passed) == (
        session.task,
        True,
        False,
    )


def test_the_admin_records_on_a_set_up(define, page):
    task = define(SETUP)
    page.goto(f"/admin/cowscore/task/{task.pk}/change/")
    page.get_by_role("button", name="Record a reference").click()
    assert "answered 401" in page.inner_text("body")  # evalsite's API takes no cookie
    page.get_by_label("Header for the set-up").fill(f"Authorization: {HEADERS['Authorization']}")
    page.get_by_role("button", name="Record a reference").click()
    assert "Raise WEB-21." in page.content()
    session = task.sessions.get(status="open")
    page.goto(f"/issues/{session.setup.operations.last().response_body['id']}/")
    assert "Twin" in page.inner_text("body")
