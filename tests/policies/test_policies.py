import contextlib

import pytest
from django.contrib.auth.models import Group, User
from django.core import mail
from django.db import connection
from django.utils import timezone

from cowscore_django import finish_session, open_session, operation, promote_session
from cowscore_django.errors import BadRequest, Rejected
from cowscore_django.policies.checks import check_policies
from evalsite.tracker.models import Activity, Comment, Issue, Label, Project
from tests.promotion.helpers import configured, edit, issue, new_issue

pytestmark = pytest.mark.usefixtures("db")


def judged(step, *rules, **settings):
    with configured(POLICIES=list(rules), **settings):
        session = open_session()
        with contextlib.suppress(Rejected), operation(session, "step"):
            step()
    return session.operations.get()


def rule(model, then="reject", **more):
    return {"model": model, "then": then, **more}


def raw_update():
    connection.cursor().execute("UPDATE auth_user SET is_superuser = true WHERE id = 7")


def join_group():
    User.objects.get(pk=7).groups.add(Group.objects.create(name="owners"))


def log():
    Activity.objects.bulk_create(Activity(issue_id=3, verb="seen") for _ in range(3))


def retitle(count):
    return lambda: [Issue.objects.filter(pk__lte=count).update(title=title) for title in ("Once", "Twice")]


SOFT_DELETE = edit(3, deleted_at=timezone.now())
CASES = {
    "raw SQL": (raw_update, rule("auth.User"), True),
    "a table by its name": (raw_update, rule("auth_user"), True),
    "another model": (raw_update, rule("tracker.Issue"), False),
    "a cascade": (lambda: Project.objects.get(pk=1).delete(), rule("tracker.Comment", actions=["delete"]), True),
    "a soft delete is a delete": (SOFT_DELETE, rule("*", actions=["delete"]), True),
    "a soft delete is no update": (SOFT_DELETE, rule("*", actions=["update"]), False),
    "a link changes its owner": (join_group, rule("auth.User"), True),
    "a link is a field": (join_group, rule("auth.User", fields=["groups"]), True),
    "a link is not another field": (join_group, rule("auth.User", fields=["email"]), False),
    "a new row's links": (lambda: new_issue()().labels.add(1), rule("tracker.Issue", actions=["update"]), False),
    "a field": (edit(3, state_id=2), rule("tracker.Issue", fields=["state"]), True),
    "another field": (edit(3, title="x"), rule("tracker.Issue", fields=["state"]), False),
    "a field set in a new row": (
        lambda: User.objects.create(username="new", is_superuser=True),
        rule("auth.User", fields=["is_superuser"]),
        True,
    ),
    "a field left at its default": (new_issue(), rule("tracker.Issue", fields=["priority", "watchers"]), False),
    "a save that changes nothing": (lambda: Label.objects.get(pk=1).save(), rule("*"), False),
    "rows over": (retitle(4), rule("*", rows_over=3), True),
    "rows at the limit, each written twice": (retitle(3), rule("*", rows_over=3), False),
    "ignored rows are not counted": (log, rule("*", rows_over=2), False),
    "an ignored model that is named": (log, rule("tracker.Activity"), True),
    "an ignored field that is named": (edit(3, number=99), rule("tracker.Issue", fields=["number"]), True),
}


@pytest.mark.parametrize(("step", "entry", "matches"), CASES.values(), ids=CASES)
def test_what_a_rule_matches(step, entry, matches):
    assert judged(step, entry).decision == ("reject" if matches else "")


def test_the_first_rule_decides_each_change_and_the_strictest_ruling_the_operation():
    rules = [rule("tracker.Label", "allow"), rule("tracker.Issue", "flag"), rule("*", "confirm", name="the rest")]
    assert judged(lambda: Label.objects.create(name="new"), *rules).rulings == []
    assert judged(edit(3, title="x"), *rules).decision == "flag"
    both = judged(lambda: (edit(3, title="x")(), raw_update()), *rules)
    assert [(ruling["rule"], ruling["decision"]) for ruling in both.rulings] == [
        ("the rest", "confirm"),
        ("rule 2", "flag"),
    ]
    assert both.decision == "confirm"


def within_budget(operation):
    [change] = operation.changes
    assert (change.model, change.action, change.key["id"], operation.session.status) == (
        "tracker.Issue",
        "update",
        3,
        "open",
    )
    if issue(3).estimate == change.after["estimate"] > 8:
        return "confirm", "Over budget."


def test_a_function_sees_the_changes_and_the_sessions_data_whatever_came_before_it():
    rules = [rule("*", "flag"), f"{__name__}.within_budget"]
    assert judged(edit(3, estimate=5), *rules).decision == "flag"
    assert judged(edit(3, estimate=9), *rules).rulings[0] == {
        "rule": rules[1],
        "decision": "confirm",
        "reason": "Over budget.",
    }


@pytest.mark.parametrize(
    "entry",
    [
        lambda operation: int("a-secret-value"),
        lambda operation: connection.cursor().execute("SELECT 1 / 0"),
        lambda operation: "reject",
        "no.such.rule",
        {"model": "*", "then": "rejekt"},
    ],
    ids=["raises", "fails in SQL", "answers wrongly", "is not there", "is misspelt"],
)
def test_a_broken_rule_rejects_writes_and_lets_reads_through(entry):
    attempt = judged(edit(3, title="x"), entry)
    assert attempt.decision == "reject"
    assert "a-secret-value" not in attempt.rulings[0]["reason"]
    assert judged(lambda: issue(3), entry).decision == ""


def test_what_a_function_writes_is_undone():
    attempt = judged(edit(3, title="x"), lambda operation: Label.objects.create(name="by a rule") and None)
    with operation(attempt.session, "look"):
        assert not Label.objects.filter(name="by a rule")


def test_a_rejected_operation_is_undone_with_its_effects_and_is_never_promoted(restore_seed):
    def delete_all_and_tell():
        Issue.objects.update(deleted_at=timezone.now())
        mail.send_mail("Gone", "", None, ["a@example.com"])

    session = open_session()
    with pytest.raises(Rejected, match="no mass deletes"), operation(session, "clear out"):
        delete_all_and_tell()
    with operation(session, "go on"):
        Comment.objects.create(issue=Issue.objects.get(pk=3), body="Still here")
    finish_session(session)
    with pytest.raises(BadRequest, match="rejected"):
        promote_session(session, [1, 2])
    assert promote_session(session).operations == [2]
    assert (Issue.objects.count(), session.effects.get().state) == (34, "undone")


def test_over_http_a_tasks_changes_are_judged_with_their_request(launch, unchanged):
    policy = rule("tracker.Comment", actions=["delete"], name="keep comments", reason="They are the record.")
    server = launch.server(cowscore={"POLICIES": [policy]})
    session = server.control.open()
    agent = server.client(session=session)
    with unchanged():
        response = agent.delete("/api/issues/2/")  # a background task deletes its comments
        assert (response.status_code, response.headers["X-Cowscore-Error"]) == (403, "rejected")
        assert "keep comments" in response.json()["detail"]
        assert "They are the record. The operation deletes 2 tracker.Comment rows." in response.json()["detail"]
        assert agent.get("/api/issues/2/").status_code == 200
    attempt = server.control.get(session)["operations"][0]
    assert attempt["status_code"] == 403
    assert {"tracker.Issue", "tracker.Comment"} <= {change["model"] for change in attempt["changes"]}


@pytest.mark.parametrize(
    ("entry", "code", "words"),
    [
        ({"modle": "*", "then": "flag"}, "E101", "Did you mean 'model'?"),
        ({"model": "*"}, "E101", "'then'"),
        (rule("*", actions="delete"), "E101", "must be a list"),
        (rule("*", actions=["remove"]), "E101", "'remove'"),
        (rule("*", rows_over="100"), "E101", "whole number"),
        ("no.such.rule", "E101", "cannot be imported"),
        (7, "E101", "neither"),
        (rule("tracker.Isue"), "E102", "Did you mean 'tracker.Issue'?"),
        (rule("tracker.Issue.priority"), "E102", 'under "fields"'),
        (rule("Issue"), "E102", "Did you mean 'tracker.Issue'?"),
        (rule("tracker.Issue", fields=["prioriti"]), "E103", "Did you mean 'priority'?"),
    ],
)
def test_a_bad_rule_is_a_system_check_error(entry, code, words):
    with configured(POLICIES=[entry]):
        [error] = check_policies()
    assert error.id == f"cowscore.{code}"
    assert words in f"{error.msg} {error.hint}"


def test_good_rules_pass_the_system_check():
    with configured(POLICIES=[*(entry for _, entry, _ in CASES.values()), rule("audit.entries"), within_budget]):
        assert check_policies() == []
