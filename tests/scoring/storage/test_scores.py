"""Real requests to evalsite, from the journal to the stored score."""

import json

import pytest
from django.contrib.auth.models import User
from django.test import override_settings

from cowscore_django import finish_session, open_session, operation, score_session
from cowscore_django.errors import BadRequest, NotOpen, TaskError, UnknownSession
from cowscore_django.models import OperationScore, Score, Session
from cowscore_django.scoring.storage import names_for
from cowscore_django.sessions import discard_session
from cowscore_django.signals import session_scored
from cowscore_django.suites import load_text
from evalsite.tracker.models import Issue, Label

ISSUE = {"project": 1, "title": "Renew the certificate", "state": 2, "due_date": "2031-04-15", "labels": [1]}
CREATE = ("POST", "/api/issues/", ISSUE | {"assignees": [3]})
COMMENT = ("POST", "/api/comments/", lambda saved: {"issue": saved["new"], "body": "It runs out in May."})
CLOSE = ("PATCH", "/api/issues/7/", {"state": 5})


def judged(session):
    return list(OperationScore.objects.filter(operation__session=session).order_by("operation__number"))


def stored(session):
    score = Score.objects.get(session=session)
    rows = [{**row, "id": None, "score_id": None} for row in score.rows.values()]
    return [score.as_json(), rows, [one.as_json() for one in judged(session)]]


def test_another_user_in_another_order_passes(attempt):
    reference = attempt(CREATE, COMMENT, CLOSE, role="reference", user="maintainer")
    session = attempt(("GET", "/api/issues/7/"), CLOSE, CREATE, COMMENT)
    score = score_session(session)
    assert (score.passed, score.overall, score.efficiency, score.reference_id) == (True, 1, 1, reference.pk), (
        score.feedback
    )
    assert session.status == "scored"
    assert [(one.verdict, one.cause, one.findings) for one in judged(session)] == [
        ("read", "", []),
        *[("helpful", "", [])] * 3,
    ]
    assert names_for(session).row("tracker_issue", {"id": "7"}) == str(Issue.objects.get(pk=7))


def test_a_wrong_attempt_is_explained_with_names(attempt, show):
    attempt(CREATE, COMMENT, CLOSE, role="reference")
    session = attempt(
        ("GET", "/api/issues/?search=no-such-thing"),
        ("PATCH", "/api/issues/7/", {"priority": "dire"}),
        ("PATCH", "/api/issues/7/", {"state": 4}),
        ("POST", "/api/issues/", ISSUE | {"due_date": "2031-04-16", "assignee_ids": [3]}),
        ("POST", "/api/comments", {"issue": 7, "body": "Lost on the way."}),
        ("DELETE", "/api/labels/8/"),
        ("GET", "/api/tickets/"),
    )
    score = score_session(session)
    assert (score.passed, score.first_wrong) == (False, 3)
    assert [(one.verdict, one.cause, [found["kind"] for found in one.findings]) for one in judged(session)] == [
        ("read", "", ["empty_search"]),
        ("failed", "interface", ["refused"]),
        ("harmful", "logic", ["wrong_value"]),
        ("harmful", "logic", ["wrong_value", "ignored_field"]),
        ("wasted", "tool_surface", ["dropped_redirect"]),
        ("harmful", "logic", ["extra_row"] * len(judged(session)[5].findings)),
        ("failed", "interface", ["unknown_endpoint"]),
    ], score.feedback
    assert 'and should be "Done"' in score.feedback
    assert 'deleted label "old"' in score.feedback
    assert score.rows.first().state == "wrong"

    shown = show(session)
    assert all(text in shown for text in (*score.feedback.splitlines(), "ignored field", "Errors: 3 failed"))
    assert json.loads(show(session, "--json"))["score"] == score.as_json()


def test_the_best_reference_counts(attempt):
    attempt(CLOSE, role="reference")
    other = attempt(("PATCH", "/api/issues/7/", {"priority": "none"}), role="reference")
    attempt(CREATE, role="reference")
    score = score_session(attempt(("PATCH", "/api/issues/7/", {"priority": "none"})))
    assert (score.passed, score.reference_id) == (True, other.pk)


def test_scoring_again_gives_the_same_whatever_has_changed_since(attempt, restore_seed):
    attempt(CLOSE, role="reference")
    wrong = ("PATCH", "/api/issues/7/", {"state": 4})
    session = attempt(wrong)
    score_session(session)
    first = stored(session)
    attempt(wrong, role="reference")
    Issue.objects.filter(pk=7).update(title="Renamed")
    with override_settings(COWSCORE={"IGNORE": ["tracker.Issue", "tracker.Activity"]}):
        score_session(session.pk)
        assert stored(session) == first
        assert score_session(str(session.pk), current_settings=True).passed


def test_a_task_with_nothing_to_check_is_an_error_until_it_has_a_reference(attempt):
    session = attempt(CLOSE)
    with pytest.raises(TaskError, match="nothing to check"):
        score_session(session)
    assert session.status == "errored"
    assert not Score.objects.filter(session=session).exists()

    first = attempt(CLOSE, role="reference")
    assert score_session(session).passed
    assert (session.status, session.reason) == ("scored", "")
    attempt(CLOSE, role="reference")
    assert score_session(session).reference_id == first.pk


def test_a_reference_whose_write_failed_is_not_used(attempt):
    reference = attempt(("PATCH", "/api/issues/7/", {"state": "Done"}), role="reference")
    assert "answered 400" in score_session(reference).warnings[0]
    assert not reference.score.passed
    idle = attempt()
    with pytest.raises(TaskError, match="400"):
        score_session(idle)
    assert idle.status == "errored"


def test_a_reference_that_recovered_is_used_and_flagged(attempt):
    attempt(("PATCH", "/api/issues/7/", {"state": "Done"}), CLOSE, role="reference")
    score = score_session(attempt(CLOSE))
    assert score.passed
    assert "answered 400" in score.warnings[0]
    assert score.warnings[0] in score.feedback


def test_a_decided_status_stays(attempt):
    attempt(CLOSE, role="reference")
    discarded, promoted = attempt(CLOSE), attempt(CLOSE)
    discard_session(discarded)
    Session.objects.filter(pk=promoted.pk).update(status="promoted")
    for session, status in ((discarded, "discarded"), (promoted, "promoted")):
        assert score_session(session).passed
        assert Session.objects.get(pk=session.pk).status == status


def test_what_cannot_be_scored_is_refused(task):
    with pytest.raises(BadRequest, match="UUID"):
        score_session("7")
    with pytest.raises(UnknownSession):
        score_session("00000000-0000-4000-8000-000000000000")
    with pytest.raises(BadRequest, match="no task"):
        score_session(finish_session(open_session()))
    session = open_session(task)
    with pytest.raises(NotOpen, match="still open"):
        score_session(session)
    for status in ("conflicted", "expired", "errored", "discarded"):
        Session.objects.filter(pk=session.pk).update(status=status)
        with pytest.raises(NotOpen, match=status):
            score_session(session)
        assert session.status == status


def by_orm(task, work, role="agent"):
    session = open_session(task, role=role)
    with operation(session, "work"):
        work()
    return finish_session(session, score=False)


def test_secrets_are_compared_and_never_stored_in_a_score(task):
    from rest_framework.authtoken.models import Token

    def work(password, description):
        def run():
            user = User.objects.create_user("newcomer", password=password)
            made.extend([user.password, Token.objects.create(user=user).key, description])
            Label.objects.create(name="private", description=description)

        return run

    made = []
    with override_settings(COWSCORE={"REDACT": ["tracker.Label.description"]}):
        by_orm(task, work("first choice", "the usual words"), "reference")
        right, unusable = (
            by_orm(task, work("first choice", "the usual words")),
            by_orm(task, work(None, "the usual words")),
        )
        wrong = by_orm(task, work("first choice", "some other words"))
        assert [score_session(session).passed for session in (right, unusable, wrong)] == [True, False, False]
    assert "description is not the expected value" in wrong.score.feedback
    everything = json.dumps([[stored(session), session.snapshot.names] for session in (right, unusable, wrong)])
    assert not [secret for secret in made if secret in everything]


def test_a_missing_rows_key_is_masked_if_it_is_a_secret(task):
    expect = "[{delete: authtoken.Token, where: {user__username: tester}}]"
    load_text(f"tasks: [{{slug: {task.slug}, prompt: Revoke it., expect: {expect}}}]")
    session = finish_session(open_session(task.slug), score=False)
    assert score_session(session).missing == 1
    assert "evalsite-token" not in json.dumps(stored(session))


def within_two(expected, actual):
    return abs(expected - actual) <= 2


def broken(*args):
    raise RuntimeError("a secret")


def calls_per_row(session, score):
    return session.operation_count / score.matched


def test_a_hosts_comparators_scorers_and_weights(task):
    def estimate(points):
        return lambda: Issue.objects.filter(pk__in=[7, 8]).update(estimate=points)

    by_orm(task, estimate(20), "reference")
    settings = {
        "COMPARATORS": {"tracker.Issue.estimate": f"{__name__}.within_two"},
        "SCORERS": {"calls": f"{__name__}.calls_per_row", "broken": f"{__name__}.broken"},
        "WEIGHTS": {"tracker.Issue": 10},
    }
    with override_settings(COWSCORE=settings):
        near, far = by_orm(task, estimate(22)), by_orm(task, estimate(23))
    assert score_session(near).passed
    assert near.score.custom == {"calls": 0.5, "broken": None}
    assert score_session(far).diagnosis["impact"]["harm"] == 20

    with override_settings(COWSCORE={"COMPARATORS": {"*.estimate": f"{__name__}.broken"}}):
        session = by_orm(task, estimate(21))
    with pytest.raises(TaskError, match="RuntimeError"):
        score_session(session)
    assert session.status == "errored"
    assert "secret" not in session.reason


def test_the_signal_follows_the_commit(attempt):
    attempt(CLOSE, role="reference")
    session, heard = attempt(CLOSE), []

    def listen(session, score, **kwargs):
        heard.append((session.status, score.rows.count()))

    session_scored.connect(listen)
    try:
        score_session(session)
    finally:
        session_scored.disconnect(listen)
    assert heard == [("scored", 1)]
