import json

import pytest
from django.contrib.auth.models import User
from django.core import mail
from django.db import connection, transaction
from django.utils import timezone

from cowscore_django import finish_session, open_session, operation, promote_session, score_session
from cowscore_django.errors import BadRequest, NotOpen, OffLimits, Rejected
from cowscore_django.models import AuditEntry, Release, Run, Task, Trial
from cowscore_django.promotion import Refused, release_pending
from cowscore_django.redaction import MASK
from cowscore_django.sessions import discard_session
from cowscore_django.signals import session_awaits_review, session_promoted
from evalsite.tracker.models import Activity, Comment, Issue, Label
from tests.promotion.helpers import configured, edit, finished, issue, new_issue

pytestmark = pytest.mark.usefixtures("db", "restore_seed")


def refusal(session, operations=None, **options):
    with pytest.raises(Refused) as raised:
        promote_session(session, operations, **options)
    return raised.value.promotion


def status(session):
    session.refresh_from_db()
    return session.status


def new_label():
    Label.objects.create(name="stale")


def use_label():
    issue(3).labels.add(Label.objects.get(name="stale"))


@pytest.fixture
def heard():
    events = []

    def listen(signal, session, **details):
        events.append((signal, session.pk, details))

    for signal in (session_awaits_review, session_promoted):
        signal.connect(listen)
    yield events
    for signal in (session_awaits_review, session_promoted):
        signal.disconnect(listen)


def test_productions_edits_to_other_columns_survive():
    session = finished(edit(3, priority="high"))
    edit(3, title="Theirs")()
    stamped = issue(3).updated_at
    promote_session(session)
    assert (issue(3).priority, issue(3).title, issue(3).updated_at) == ("high", "Theirs", stamped)
    assert status(session) == "promoted"


def test_a_conflict_has_three_values_and_nothing_is_written(unchanged):
    session = finished(edit(5, title="Fine"), edit(3, priority="high"))
    edit(3, priority="urgent")()
    with unchanged():
        [clash] = refusal(session).conflicts
    assert (clash.column, clash.before, clash.agent, clash.production) == ("priority", "low", "high", "urgent")
    assert (clash.operations, status(session)) == ((2,), "finished")


def test_a_row_that_production_edited_is_not_deleted():
    session = finished(lambda: Label.objects.filter(pk=8).delete())
    Label.objects.filter(pk=8).update(color="#000000")
    assert [clash.column for clash in refusal(session).conflicts] == ["color"]


def test_a_row_that_production_now_refers_to_is_not_deleted():
    session = finished(lambda: Label.objects.filter(pk=8).delete())
    issue(3).labels.add(8)
    assert [clash.kind for clash in refusal(session).conflicts] == ["referenced"]


def test_productions_soft_delete_is_a_conflict_for_the_row_and_for_new_children():
    session = finished(edit(3, priority="high"), lambda: Comment.objects.create(issue_id=3, body="Hello"))
    Issue.objects.filter(pk=3).update(deleted_at=timezone.now())
    assert [(clash.kind, clash.operations) for clash in refusal(session).conflicts] == [("gone", (1,)), ("gone", (2,))]


def test_a_constraint_is_a_conflict():
    session = finished(new_label)
    new_label()
    [clash] = refusal(session).conflicts
    assert clash.kind == "constraint"
    assert "stale" in clash.detail


def test_a_preview_lists_conflicts_of_every_kind_at_once(unchanged):
    session = finished(edit(3, priority="high"), lambda: Label.objects.filter(pk=8).update(name="older"), new_issue())
    edit(3, priority="urgent")()
    Label.objects.filter(pk=8).delete()
    new_issue("Theirs")()
    with unchanged():
        conflicts = refusal(session, dry_run=True).conflicts
    assert [(clash.kind, clash.operations) for clash in conflicts] == [
        ("changed", (1,)),
        ("gone", (2,)),
        ("unique", (3,)),
    ]


def test_a_dry_run_changes_nothing(unchanged, heard):
    session = finished(edit(3, priority="high"), new_issue(), lambda: mail.send_mail("Hi", "", None, ["a@example.com"]))
    entries, heard[:] = AuditEntry.objects.count(), []
    with unchanged():
        preview = promote_session(session, dry_run=True)
    assert preview.summary == "changes 1 tracker.Issue row; creates 1 tracker.Issue row"
    assert [(effect["kind"], effect["release"]) for effect in preview.effects] == [("email", True)]
    assert (status(session), AuditEntry.objects.count(), heard) == ("finished", entries, [])
    assert not session.operations.exclude(promoted_at=None)
    assert session.effects.get().state == "held"


def test_what_a_choice_lacks_is_named_through_every_step():
    session = finished(
        lambda: Label.objects.filter(pk=8).update(name="older"),
        lambda: Label.objects.create(name="old"),
        lambda: issue(3).labels.add(Label.objects.get(name="old")),
        edit(5, title="Apart"),
    )
    assert [(need.operation, need.needs) for need in refusal(session, [3, 4]).missing] == [(3, 2), (2, 1)]


def test_steps_promote_each_operation_once():
    session = finished(new_label, use_label, edit(5, title="One"), edit(5, priority="high"), lambda: issue(3))
    assert "created tracker.Label" in refusal(session, [2]).missing[0].reason
    assert "also changed tracker.Issue (id=5)" in refusal(session, [4]).missing[0].reason
    assert promote_session(session, [1, 3]).remaining == [2, 4]
    assert status(session) == "finished"
    with pytest.raises(NotOpen, match="Already promoted: operation 1"):
        promote_session(session, [1, 2])
    assert promote_session(session, [2, 4]).status == "promoted"
    assert issue(3).labels.filter(name="stale").count() == 1
    with pytest.raises(NotOpen, match="already promoted"):
        promote_session(session)


def test_ignored_changes_are_promoted_but_are_no_conflict_and_no_dependency():
    def log_both():
        edit(3, sort_order=2, title="Second")()
        for row in (issue(3), Issue.objects.get(title="New")):
            Activity.objects.create(issue=row, verb="seen")

    session = finished(lambda: (new_issue()(), edit(3, sort_order=1)()), log_both)
    edit(3, sort_order=9)()
    promote_session(session, [2])
    assert (issue(3).sort_order, issue(3).title) == (2, "Second")
    assert [row.issue_id for row in Activity.objects.filter(verb="seen")] == [3]


def test_transient_changes_are_not_promoted():
    with configured(TRANSIENT=["tracker.Issue.estimate"]):
        promote_session(finished(edit(3, estimate=9, title="Kept")))
    assert (issue(3).estimate, issue(3).title) == (None, "Kept")


def test_unique_refuses_a_second_holder_unless_it_is_soft_deleted():
    session = finished(new_issue())
    theirs = new_issue("Theirs")()
    [clash] = refusal(session, dry_run=True).conflicts
    assert clash.kind == "unique"
    assert f"number 21, as tracker.Issue (id={theirs.pk}) has" in clash.detail
    Issue.objects.filter(pk=theirs.pk).update(deleted_at=timezone.now())
    promote_session(session)
    assert Issue.objects.get(project=1, number=21).title == "New"


def test_unique_refuses_a_restored_row_whose_key_was_taken():
    edit(3, deleted_at=timezone.now())()
    session = finished(edit(3, deleted_at=None))
    edit(5, number=3)()
    assert [clash.kind for clash in refusal(session).conflicts] == ["unique"]


def test_a_check_that_raises_refuses():
    with configured(PROMOTION_CHECKS=[lambda promotion: connection.cursor().execute("SELECT 1 / 0")]):
        assert "raised DataError" in refusal(finished(new_label)).conflicts[0].detail
    assert not Label.objects.filter(name="stale")


def test_secrets_are_masked_in_previews_refusals_and_the_audit():
    session = finished(lambda: User.objects.filter(pk=6).update(password="agents-secret"))
    shown = json.dumps(promote_session(session, dry_run=True).as_json())
    original = User.objects.get(pk=6).password
    User.objects.filter(pk=6).update(password="productions-secret")
    refused = refusal(session)
    User.objects.filter(pk=6).update(password=original)
    promote_session(session)
    shown += json.dumps(refused.as_json()) + str(list(AuditEntry.objects.filter(session_id=session.pk).values()))
    assert refused.conflicts[0].production == MASK
    assert not any(secret in shown for secret in ("agents-secret", "productions-secret", original))
    assert User.objects.get(pk=6).password == "agents-secret"


def test_only_a_person_promotes_what_needs_confirming():
    session = finished(edit(3, deleted_at=timezone.now()))
    with pytest.raises(BadRequest, match="to a person"):
        promote_session(session)
    promote_session(session, by=User.objects.get(username="admin"), comment="Obsolete")
    entry = AuditEntry.objects.get(session_id=session.pk, event="promoted")
    assert (entry.reviewer, entry.reviewer_key, entry.comment) == ("admin", "1", "Obsolete")


def test_a_reference_and_a_trial_are_promoted_only_by_force(heard):
    task = Task.objects.create(slug="promoted-by-force", prompt="Anything")
    with configured(AUTO_PROMOTE=["helper"]):
        reference = finished(edit(3, title="Reference"), task=task.slug, role="reference")
    trial = finished(edit(5, title="Trial"))
    Trial.objects.create(
        run=Run.objects.create(label="promoted-by-force", timeout=60), task=task, number=1, session=trial
    )
    assert reference.pk not in [session for _, session, _ in heard]
    for session, kind in ((reference, "a reference"), (trial, "a trial")):
        with pytest.raises(BadRequest, match=kind):
            promote_session(session)
        assert promote_session(session, force=True).status == "promoted"


@pytest.mark.parametrize("operations", [[], [9], [0], "1", [True], 1])
def test_a_bad_choice_is_refused(operations, unchanged):
    with unchanged(), pytest.raises(BadRequest):
        promote_session(finished(new_label), operations)


def test_neither_an_open_nor_a_discarded_session_is_promoted_nor_one_from_inside_another():
    closed, session = finished(new_label), open_session()
    with operation(session, "promote"), pytest.raises(OffLimits):
        promote_session(closed)
    with pytest.raises(NotOpen, match="still open"):
        promote_session(session)
    discard_session(closed)
    with pytest.raises(NotOpen, match="discarded"):
        promote_session(closed)


def test_in_the_callers_transaction_it_stands_or_falls_with_it(heard):
    session = finished(new_label)
    heard.clear()
    with transaction.atomic(), connection.cursor() as cursor:
        promote_session(session)
        assert cursor.execute("SHOW lock_timeout").fetchone() == ("0",)
        transaction.set_rollback(True)
    assert (status(session), heard, Label.objects.filter(name="stale").count()) == ("finished", [], 0)


def test_a_named_agent_is_promoted_on_finishing(heard):
    with configured(AUTO_PROMOTE=["helper"]):
        session = finished(edit(3, priority="high"))
    assert (session.status, issue(3).priority) == ("promoted", "high")
    assert [(signal, details["operations"], details["by"]) for signal, _, details in heard] == [
        (session_promoted, [1], None)
    ]


def test_a_session_that_is_promoted_on_finishing_is_still_scored():
    task = Task.objects.create(slug="promoted-then-scored", prompt="Raise WEB-3")
    finished(edit(3, priority="high"), task=task.slug, role="reference")
    with configured(AUTO_PROMOTE=["helper"]):
        session = finished(edit(3, priority="high"), task=task.slug)
    assert score_session(session).passed
    assert status(session) == "promoted"


def test_the_others_wait_for_a_person(heard, unchanged):
    with unchanged(), configured(AUTO_PROMOTE=["helper"]):
        finished(edit(3, priority="high"), agent="stranger")
        finished(edit(3, deleted_at=timezone.now()))
        session = open_session(agent="helper")
        with pytest.raises(Rejected), operation(session, "delete all"):
            Issue.objects.update(deleted_at=timezone.now())
        with operation(session, "good work"):
            new_label()
        finish_session(session)
        with configured(PROMOTION_CHECKS=[lambda promotion: "Not today."]):
            finished(new_label)
    assert {signal for signal, _, _ in heard} == {session_awaits_review}
    for (_, _, details), word in zip(heard, ["AUTO_PROMOTE", "to a person", "rejected", "Not today."], strict=True):
        assert word in details["reason"]


def test_an_effect_that_fails_stays_in_the_outbox_until_it_is_released(monkeypatch):
    session = finished(new_label, lambda: mail.send_mail("Hi", "", None, ["a@example.com"]))
    with monkeypatch.context() as patch:
        patch.setattr("cowscore_django.effects.release", lambda effect: 1 / 0)
        promotion = promote_session(session)
    assert (promotion.status, len(promotion.unreleased)) == ("promoted", 1)
    assert "ZeroDivisionError" in Release.objects.get(session=session).error
    assert (release_pending(session).released, release_pending(session).released) == (1, 0)
    assert session.effects.get().state == "released"
