import json
import re
from pathlib import Path

import pytest

from cowscore_django import finish_session, open_session, references, score_session, suites
from cowscore_django.errors import TaskError
from evalsite.tracker.models import Issue
from tests.references.conftest import HEADERS, attempt

ROOT = Path(__file__).parents[2]
RAISE = "reference: [{method: PATCH, path: /api/issues/7/, json: {priority: %s}}]"
EXPECT = "expect: [{update: tracker.Issue, where: {pk: %d}, set: {priority: %s}}]"


@pytest.mark.parametrize(
    ("entry", "codes"),
    [
        ("", ["nothing_to_check"]),
        ("answer: three", []),
        (EXPECT % (7, "high"), []),
        (EXPECT % (7, "low"), ["nothing_passes"]),
        (EXPECT % (999, "high"), ["unresolved"]),
        (RAISE % "low", ["nothing_passes"]),
        (RAISE % "hihg", ["request_failed"]),
        (f"{RAISE % 'urgent'}, {EXPECT % (7, 'high')}", ["fails_expectations"]),
    ],
)
def test_check_finds_a_bad_task_and_leaves_no_session(define, server, entry, codes):
    task = define(entry)
    assert [problem.code for problem in references.check(task, server.url, HEADERS).problems] == codes
    assert not task.sessions.exists()


def test_a_task_that_only_the_answer_can_fail_gets_a_warning(define):
    report = references.check(define(EXPECT % (7, "low") + ", answer: done"))
    assert (report.problems, [warning.code for warning in report.warnings]) == ([], ["nothing_passes"])


def test_order_and_answer_decide_a_verdict(define, api):
    task = define(
        "expect: [{name: first, delete: tracker.Label, where: {name: old}}, {create: tracker.Label, after: first}],"
        " answer: {icontains: done}"
    )
    steps = [
        {"method": "DELETE", "path": "/api/labels/8/"},
        {"method": "POST", "path": "/api/labels/", "json": {"name": "new"}},
    ]

    def passes(script, answer):
        session = open_session(task)
        references.perform(script, api(session=session.pk))
        return score_session(finish_session(session, answer, score=False)).passed

    assert [passes(steps, "Done."), passes(steps[::-1], "Done."), passes(steps, "No.")] == [True, False, False]


def test_a_recording_is_held_to_expectations_that_came_later(define):
    attempt(define(), lambda: Issue.objects.filter(pk=7).update(priority="high"), "reference")
    assert references.check(define(EXPECT % (7, "high"))).problems == []
    [problem] = references.check(define(EXPECT % (7, "urgent"))).problems
    assert problem.code == "fails_expectations"


@pytest.mark.slow
def test_every_fixture_is_clean_without_a_server(launch, unchanged):
    site = launch.site(env={"TOKEN": "evalsite-token-agent"})
    slugs = [
        task["slug"] for task in json.loads(site.cowscore("load", "fixtures/seed-tasks", "--json").stdout)["tasks"]
    ]
    with unchanged(site.database):
        done = site.cowscore("check", "--header", "Authorization: Token $TOKEN", "--json", "--keep", "--quick")
    report = json.loads(done.stdout)
    assert [task for task in report["tasks"] if task["problems"] or task["warnings"]] == []
    assert (done.returncode, len(slugs), len(report["tasks"])) == (0, 20, 20)
    writes = site.database.query(
        "SELECT count(*) FROM cowscore_change c JOIN cowscore_operation o ON o.id = c.operation_id"
        " WHERE c.table <> 'tracker_activity' GROUP BY o.session_id"
    )
    assert len(writes) == 21  # one task has two alternatives
    assert all(3 <= count <= 30 for (count,) in writes)


def test_the_examples_in_the_manual(db, server, api):
    *good, bad = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/tasks.md").read_text(), re.DOTALL)
    assert len(good) == 3
    for text in good:
        [loaded] = suites.load_text(text)
        assert references.check(loaded.task, server.url, HEADERS, keep=True, quick=True).problems == []
        session = open_session(loaded.task)
        references.perform(references.scripts(loaded.task)[-1], api(session=session.pk))
        score = score_session(finish_session(session, "3 bugs", score=False))
        assert (score.passed, score.overall, bool(score.reference_id)) == (True, 1, True), score.feedback
    with pytest.raises(TaskError, match=re.escape(bad.splitlines()[-1].removeprefix("# "))):
        suites.load_text(bad, "tasks.yaml")
