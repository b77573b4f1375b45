"""`prune` and work that is not yet through."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core import mail
from django.db import connection
from django.utils import timezone

from cowscore_django.maintenance.prune import delete_sessions, prunable
from cowscore_django.models import Release, Session
from tests.promotion.helpers import edit, finished, issue
from tests.promotion.test_races import until_someone_waits_for
from tests.runs.driving import command

pytestmark = pytest.mark.usefixtures("db")

DAYS = 9000  # no other test's session is that old


def old(step):
    session = finished(step)
    Session.objects.filter(pk=session.pk).update(finished_at=timezone.now() - timedelta(days=DAYS + 1))
    return session


def prune_now(session):
    try:
        return delete_sessions(prunable(DAYS).filter(pk=session.pk))
    finally:
        connection.close()


def test_an_outbox_that_is_committed_while_prune_runs_is_kept(db):
    session = old(lambda: mail.send_mail("Hi", "", None, ["a@example.com"]))
    with ThreadPoolExecutor(1) as threads, db.connect(autocommit=False) as promotion:
        promotion.execute("SELECT FROM cowscore_session WHERE id = %s FOR NO KEY UPDATE", [session.pk])
        promotion.execute(
            "INSERT INTO cowscore_release (session_id, effect_id, error) VALUES (%s, %s, '')",
            [session.pk, session.effects.get().pk],
        )
        future = threads.submit(prune_now, session)
        until_someone_waits_for(db, promotion, future)
    assert future.result() == []
    assert Release.objects.get(session=session).effect.payload
    Release.objects.filter(session=session).delete()
    assert delete_sessions(Session.objects.filter(pk=session.pk)) == [session.pk]


def test_waiting_work_is_counted_and_can_be_spared():
    waiting, idle = old(edit(3, title="Waits")), old(lambda: issue(3))

    def prune(*options):
        return command("prune", f"--days={DAYS}", *options).stdout

    def left():
        return set(Session.objects.filter(pk__in=[waiting.pk, idle.pk]))

    assert "with work that awaited review: 1." in prune("--dry-run")
    counts = json.loads(prune("--keep-waiting", "--json"))
    assert (counts["deleted_waiting"], counts["kept_waiting"], left()) == (0, 1, {waiting})
    assert (json.loads(prune("--json"))["deleted_waiting"], left()) == (1, set())
