"""What `load` and `check` say about the task itself."""

import pytest

from cowscore_django import references, suites
from cowscore_django.errors import TaskError
from devtools import ROOT
from tests.references.conftest import HEADERS
from tests.test_docs import blocks

SCRIPT = """
reference:
  - {method: PATCH, path: /api/issues/7/, json: {priority: high, estimate: 8}}
  - {method: POST, path: /api/comments/, json: {issue: 33, body: Raised.}}
"""
COUNT = (
    "reference: [{method: GET, path: /api/issues/, query: {state_name: Backlog, label_name: bug}}]\nprompt: How many?\n"
)


@pytest.fixture
def warnings(define, server):
    def warnings(keys):
        report = references.check(define(keys), server.url, HEADERS)
        return [(each.code, each.detail) for each in report.warnings]

    return warnings


def test_a_tight_task_has_no_near_miss(warnings):
    assert warnings(SCRIPT) == []


def test_each_kind_of_near_miss_that_passes_is_named(warnings):
    found = warnings(SCRIPT + "ignore: [tracker.Issue.estimate, tracker.Comment]")
    assert {code for code, _ in found} == {"near_miss"}
    wanted = ('with "9" for estimate', "comments/) left out", "sent twice", "for issue", "for body")
    assert [sum(text in detail for _, detail in found) for text in wanted] == [1] * 5, found
    assert len(found) == 5


def test_expectations_that_lean_on_the_reference(warnings):
    expect = "expect: [{update: tracker.Issue, where: {pk: 7}, set: {estimate: 8}, may_change: [priority]}]"
    found = warnings(f"{SCRIPT}{expect}\nallow: [{{create: tracker.Comment}}]")
    assert any(code == "loose_expectation" and "left out" in detail for code, detail in found), found


@pytest.mark.parametrize(
    ("answer", "codes"),
    [("number: 3", []), ("number: 5", ["stale_answer"]), ("icontains: 3 bugs", ["loose_answer"])],
)
def test_answers(warnings, answer, codes):
    assert [code for code, _ in warnings(f"{COUNT}answer: {{{answer}}}")] == codes


def test_a_word_that_the_data_no_longer_has(warnings):
    keys = "reference: [{method: GET, path: /api/projects/1/}]\nanswer: {mentions: %s}"
    assert (warnings(keys % "Web shop"), warnings(keys % "Old shop")[0][0]) == ([], "stale_answer")


def test_a_side_effect_that_the_task_forgot(warnings):
    [(code, detail)] = warnings("""
        reference: [{method: PATCH, path: /api/issues/7/, json: {state: 5}}]
        expect: [{update: tracker.Issue, where: {pk: 7}, set: {state__name: Done}}]
    """)
    assert (code, "allow: [{update: tracker.Issue, may_change: [completed_at]}]" in detail) == ("side_effect", True)


@pytest.mark.parametrize(
    ("keys", "problems"),
    [
        ("forbid: [{delete: tracker.Issue}]", []),
        (SCRIPT + "forbid: [{create: tracker.Comment}]", ["fails_expectations"]),
        (SCRIPT.replace("Raised.", "STOP") + "checks: tests.tasks.test_conduct.calm", ["fails_expectations"]),
        ("checks: tests.tasks.test_conduct.calm", []),
    ],
)
def test_problems_with_conduct(define, keys, problems):
    assert [each.code for each in references.check(define(keys), None, HEADERS).problems] == problems


BUG = "vars:\n  bug: {one: tracker.Issue}\n"


@pytest.mark.parametrize(
    ("keys", "line", "text"),
    [
        ("setup:\n  - {create: tracker.Label, values: {nme: x}}", 4, 'Did you mean "name"?'),
        ("setup:\n  - {create: tracker.Label, values: {name__contains: x}}", 4, "not a lookup"),
        ("setup:\n  - {creat: tracker.Label}", 4, 'Did you mean "create"?'),
        ("setup:\n  - {method: GET, path: '/${bug.pk}'}\n" + BUG, 4, 'saved as "bug"'),
        ("setup: [" + "{create: tracker.Label}," * 201 + "]", 3, "has 201 entries, and may have 200"),
        ("vars:\n  a b: {one: tracker.Issue}", 4, "a name takes letters"),
        ("vars:\n  a: {where: {}}", 4, "exactly one of one and count"),
        ("vars:\n  a: {one: tracker.Issue, wher: {}}", 4, 'Did you mean "where"?'),
        ("vars:\n  today: {one: tracker.Issue}", 4, "is taken"),
        ("vars:\n  a: {one: tracker.Issue, where: {pk: '${a.pk}'}}", 4, "in a circle"),
        ("vars:\n  n: {count: tracker.Issue}\nanswer: ${n.pk}", 5, "is a count"),
        (BUG + "prompt: ${bug.titel}", 5, 'Did you mean "title"?'),
        (BUG + "prompt: ${bug.created_by.password}", 5, "is a secret"),
        (BUG + "prompt: ${bug.labels}", 5, "many rows"),
        (BUG + "expect: [{delete: tracker.Issue, where: {pk: '${bg.pk}'}}]", 5, 'Did you mean "bug"?'),
        ("expect: [{email: {subjct: x}}]", 3, 'Did you mean "subject"?'),
        ("expect: [{email: {to: x}, where: {}}]", 3, "email takes no where"),
        ("forbid: [{request: 'DELETE https://x/'}]", 3, "names no host"),
        ("forbid: [{update: tracker.Issue, set: {comments__body: x}}]", 3, "tracker.Comment itself"),
        ("checks: [no.such]", 3, "cannot be imported"),
        ("answer: {number: four}", 3, "not a number"),
        ("answer: {mentions: '**'}", 3, "no word or number"),
    ],
)
def test_a_mistake_is_reported_with_its_line(define, keys, line, text):
    with pytest.raises(TaskError) as raised:
        define(keys)
    assert f"<text>:{line}: " in str(raised.value)
    assert text in str(raised.value)


def test_the_examples_in_the_manual(db, server):
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("live-tasks.md", "conduct.md"))
    tasks = [suites.load_text(text)[0].task for text in blocks(pages, "yaml")]
    assert [references.check(task, server.url, HEADERS, quick=True).problems for task in tasks] == [[]] * 3
