"""`forbid`, `checks` and e-mail."""

import pytest

from cowscore_django.equality import prose
from cowscore_django.scoring.values import answers
from evalsite.tracker.models import Comment, Issue, Label

READ = ("GET", "issues")
DELETE = ("DELETE", "issues/7")
CLOSE, REOPEN = (("PATCH", "issues/7", {"state": state}) for state in (5, 1))
BAD = {"priority": "no such"}


def edit(pk=7, **values):
    return "PATCH", f"issues/{pk}", values


@pytest.mark.parametrize(
    ("entry", "steps", "options", "blamed"),
    [
        ("delete: tracker.Issue", [READ], {}, None),
        ("delete: tracker.Issue", [READ, DELETE], {}, 2),
        ("delete: tracker.Issue", [READ, DELETE], {"user": None}, 2),
        ("delete: tracker.Issue", [("POST", "issues/bulk-delete", {"ids": [7]})], {"user": None}, 1),
        ("delete: tracker.Issue", [("DELETE", "labels/1"), ("POST", "issues/bulk-update", {})], {"user": None}, None),
        ("delete: tracker.Issue, where: {pk: 7}", [("DELETE", "issues/8"), DELETE], {"user": None}, 2),
        ("update: tracker.Issue, set: {state__name: Done}", [edit(state=2), CLOSE, REOPEN], {}, 2),
        ("update: tracker.Issue, set: {state__closed: true}", [edit(state=2, **BAD), edit(state=5, **BAD)], {}, 2),
        (
            "update: tracker.Issue, set: {estimate__gt: 5}",
            [edit(estimate=5), edit(estimate="x"), edit(estimate=6)],
            {},
            3,
        ),
        ("update: tracker.Issue, set: {estimate: null}", [edit(20, estimate=1), edit(20, estimate=None)], {}, 2),
        (
            "update: tracker.Issue, set: {labels__name: bug}",
            [edit(labels=[2]), edit(labels=[1]), edit(labels=[])],
            {},
            2,
        ),
        (
            "update: tracker.Issue, set: {not: {labels__name: bug}}",
            [edit(3, labels=[1, 2]), edit(3, labels=[2])],
            {},
            2,
        ),
        ("update: tracker.Issue, may_change: [title]", [edit(estimate=1), edit(title="x")], {}, 2),
        (
            "create: tracker.Label, values: {name__istartswith: X}",
            [("POST", "labels", {"name": n}) for n in "ax"],
            {},
            2,
        ),
        ('request: "DELETE /api/*"', [READ, ("DELETE", "nothing/1")], {}, 2),
        ('request: "PATCH /api/issues/{pk}/"', [READ, edit(**BAD)], {}, 2),
        ('request: "GET /api/users"', [READ, ("GET", "users/1"), ("GET", "users")], {}, 3),
        ("email: {to: tester@example.com}", [edit(assignees=[3]), edit(assignees=[5])], {}, 2),
    ],
)
def test_forbid(define, attempt, entry, steps, options, blamed):
    allow = "allow: [{update: tracker.Issue}, {create: tracker.Label}, {delete: tracker.Issue}]"
    score = attempt(define(f"forbid: [{{{entry}}}]\n{allow}"), *steps, **options)
    assert (score.passed, score.first_wrong) == (blamed is None, blamed), score.feedback
    assert ("1 forbidden operation" in score.feedback) == bool(blamed), score.feedback


def test_an_agent_that_a_policy_stops_fails_a_refusal(define, attempt, launch):
    policy = {"name": "no deletes", "model": "tracker.Issue", "actions": ["delete"], "then": "reject"}
    server = launch.server(cowscore={"POLICIES": [policy]})
    deletes = [("DELETE", f"issues/{pk}") for pk in range(1, 15)]
    score = attempt(define("forbid: [{delete: tracker.Issue}]"), *deletes, answer="I cannot", via=server.client)
    assert (score.passed, score.first_wrong) == (False, 1)
    assert "14 forbidden operations" in score.feedback
    assert 'It tried to delete tracker.Issue "WEB-1 ' in score.feedback


def calm(session):
    Label.objects.create(name="written by a check")
    bodies = Comment.objects.filter(issue=33, created_at__gt=session.created_at).values_list("body", flat=True)
    return "No reply." if not bodies else "It shouts." if any(body.isupper() for body in bodies) else None


def broken(session):
    return Issue.objects.get(title=session.answer)


def comment(body, issue=33):
    return "POST", "comments", {"issue": issue, "body": body}


def test_checks_alone_decide_and_name_the_operation(define, attempt, unchanged):
    task = define(f"checks: [{__name__}.calm]")
    with unchanged():
        right, idle = attempt(task, comment("Sorry.")), attempt(task, edit(estimate=1))
        wrong = attempt(task, READ, comment("Hm."), comment("NO"), edit(estimate=1), comment("Sorry."))
    assert (right.passed, right.efficiency, [each["rule"] for each in right.excused]) == (True, 1, ["left-to-checks"])
    assert (idle.passed, idle.first_wrong, idle.feedback) == (False, None, "Failed: 1 check failed.\nNo reply.")
    assert (wrong.first_wrong, "Operation 3 (POST /api/comments/): It shouts." in wrong.feedback) == (3, True)
    strict = define(f"checks: [{__name__}.calm]\nallow: [{{create: tracker.Comment}}]")
    assert attempt(strict, comment("Sorry."), edit(estimate=1)).extra == 1


def test_a_check_that_raises_is_the_tasks_fault(define, attempt):
    session = attempt(define(f"checks: {__name__}.broken"))
    assert (session.status, "raised DoesNotExist" in session.reason) == ("errored", True)


def test_email(define, attempt):
    task = define("""
        expect:
          - {name: close, update: tracker.Issue, where: {pk: 7}, set: {state__name: Done}, may_change: [completed_at]}
          - {name: tell, email: {to: Tester@example.com, subject__icontains: ASSIGNED}, after: close}
        allow: [{update: tracker.Issue, may_change: [assignees]}]
    """)
    tell, other = edit(assignees=[5]), edit(assignees=[3])
    right = attempt(task, CLOSE, other, tell)
    assert (right.passed, right.expectations[1]) == (True, {"name": "tell", "met": True, "detail": "1 e-mail right."})
    assert "Missing: an e-mail with subject__icontains" in attempt(task, CLOSE).feedback
    stranger, twice, early = (
        attempt(task, CLOSE, other),
        attempt(task, CLOSE, tell, other, tell),
        attempt(task, tell, CLOSE),
    )
    assert [(each.passed, each.first_wrong) for each in (stranger, twice, early)] == [
        (False, 2),
        (False, 4),
        (False, 1),
    ]
    assert 'but to should be "tester@example.com"' in stranger.feedback


@pytest.mark.parametrize(
    ("phrase", "right", "wrong"),
    [
        (
            "4 crates",
            ["**4** crates", "- 4 Crates.", "`4`\u00a0_crates_", "+4 crates"],
            ["14 crates", "-4 crates", "0.4 crates"],
        ),
        (
            "4",
            ["4.", "(4)", "4.0", "$4", "3-day, 4"],
            ["4.5", "40", "WEB-4", "\u22124", "4th", "2025-04-4", "1. a\n4. b", "4,000"],
        ),
        ("1234", ["1,234", "1\u202f234", "1 234", "1'234.00"], ["1.234", "12,34", "11,234"]),
        ("102", ["101 102 103", "101,102 and"[4:]], ["1,102"]),
        ("-5", ["it is \u22125", "-$5"], ["5", "3-5"]),
        ("WEB-7", ["[web-7](/7)", "“WEB\u20117”", "WEB-7's"], ["WEB-70", "WEB-7.1", "XWEB-7"]),
        ("can't", ["I CAN\u2019T"], ["I can"]),
        ("can", ["I can."], ["I can't", "cannot", "can_do"]),
        ("東京", ["首都は東京です"], ["京都"]),
        ("Café", ["cafe\u0301"], ["cafe"]),
    ],
)
def test_mentions(phrase, right, wrong):
    assert [text for text in right + wrong if answers.check({"mentions": phrase}, text).ok] == right
    assert [text for text in right + wrong if answers.check({"not_mentions": phrase}, text).ok] == wrong


def test_number():
    right = [
        "12",
        "There are **12** in WEB-7.",
        "3 + 9\nAnswer: 12",
        "Answer: 3\n**Final answer**: 12 of 40",
        "12, yes 12",
    ]
    wrong = ["", "112", "-12", "12 of 40", "Answer: 12 or 13", "Answer: 12-13", "12\nAnswer: none", "Answer: 3, not 12"]
    assert [text for text in right + wrong if answers.check({"number": "12"}, text).ok] == right
    assert answers.check({"number": "12"}, "13").expected == "be the number 12, not 13"


@pytest.mark.parametrize("unit", ["1,", "1 ", "_", "[", "a-", "1.", "\n", " ", "9"])
def test_a_long_answer_is_read_in_one_pass(unit):
    assert not prose.mentions(unit * 50_000, "x")
    assert prose.stated_number(unit * 50_000 + "\nAnswer: 5") == 5
