"""Promotion against other reviewers, production's writes, and its own death."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiosmtpd.controller import Controller
from django.db import connection

from cowscore_django import open_session, operation, promote_session
from cowscore_django.errors import Busy, NotOpen
from cowscore_django.models import AuditEntry, Release
from cowscore_django.promotion import Refused, right_of_way
from devtools.services.processes import free_port
from evalsite.tracker.models import Comment, Issue, Label
from tests.promotion.helpers import configured, edit, finished, issue, new_issue

pytestmark = pytest.mark.usefixtures("db", "restore_seed")

INSERT_ISSUE = """
    INSERT INTO tracker_issue (project_id, number, title, description, priority, state_id, watchers, sort_order,
                               created_at, updated_at)
    VALUES (1, %s, 'Theirs', '', 'none', 1, '{}', 0, now(), now())
"""


@pytest.fixture
def promote():
    """Starts a promotion on a connection of its own, and gives its future."""

    def run(*arguments, **options):
        try:
            return promote_session(*arguments, **options)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        yield lambda *arguments, **options: threads.submit(run, *arguments, **options)


def until_someone_waits_for(db, other, future):
    query = "SELECT FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
    with db.connect() as watching:
        while not (future.done() or watching.execute(query, [other.info.backend_pid]).fetchall()):
            time.sleep(0.01)


def test_a_double_click_and_two_reviewers_promote_once(promote):
    session = finished(lambda: Comment.objects.create(issue_id=3, body="Once"))
    errors = [future.exception() for future in [promote(session, by=name) for name in ("one", "one", "two", "two")]]
    assert sorted(type(error).__name__ for error in errors) == ["NoneType", *[NotOpen.__name__] * 3]
    assert Comment.objects.filter(body="Once").count() == 1
    assert AuditEntry.objects.filter(session_id=session.pk, event="promoted").count() == 1


def test_a_production_write_in_flight_is_a_conflict_and_is_not_overwritten(db, promote):
    session = finished(edit(3, priority="high"))
    with db.connect(autocommit=False) as production:
        production.execute("UPDATE tracker_issue SET priority = 'urgent' WHERE id = 3")
        future = promote(session)
        until_someone_waits_for(db, production, future)
    assert future.exception().promotion.conflicts[0].production == issue(3).priority == "urgent"


def test_a_create_that_has_already_read_the_highest_number_never_leaves_two(db, promote, monkeypatch):
    session, attempts = finished(new_issue()), threading.Semaphore(0)
    with configured(PROMOTION_CHECKS=[lambda promotion: attempts.release()]), db.connect(autocommit=False) as person:
        person.execute("SELECT pg_advisory_xact_lock(1)")
        [(highest,)] = person.execute("SELECT max(number) FROM tracker_issue WHERE project_id = 1")
        future = promote(session)
        while not (future.done() or attempts.acquire(timeout=0.05)):
            pass
        while not (future.done() or attempts.acquire(timeout=0.05)):  # a second attempt: the first gave way
            pass
        person.execute(INSERT_ISSUE, [highest + 1])
    assert isinstance(future.exception(), Refused)
    assert [row.title for row in Issue.objects.filter(project=1, number=21)] == ["Theirs"]


def test_production_is_not_a_deadlocks_victim(db, promote):
    """Production waits first, so its deadlock check would be the first to run; the promotion closes the cycle."""
    session, holding = finished(edit(3, title="Ours")), threading.Event()

    def close_the_cycle(promotion):
        if not holding.is_set():
            holding.set()
            connection.cursor().execute("SET LOCAL lock_timeout = 0; SELECT pg_sleep(0.3)")
            Label.objects.select_for_update().get(pk=1)

    with configured(PROMOTION_CHECKS=[close_the_cycle]):
        with db.connect(autocommit=False) as production:
            production.execute("UPDATE tracker_label SET color = '#111111' WHERE id = 1")
            future = promote(session)
            assert holding.wait(30)
            production.execute("UPDATE tracker_issue SET priority = 'urgent' WHERE id = 3")
        assert future.result().status == "promoted"
    assert (issue(3).title, issue(3).priority) == ("Ours", "urgent")


def test_production_does_not_wait_for_a_check_that_hangs(db, promote):
    session, holding, written = finished(edit(3, title="Ours")), threading.Event(), threading.Event()

    def hang(promotion):
        holding.set()
        written.wait(60)

    with configured(PROMOTION_CHECKS=[hang]):
        future = promote(session)
        assert holding.wait(30)
        try:
            db.query("SET lock_timeout = '8s'; UPDATE tracker_issue SET priority = 'urgent' WHERE id = 3")
        finally:
            written.set()
        assert future.result().status == "promoted"
    assert (issue(3).title, issue(3).priority) == ("Ours", "urgent")


def test_it_gives_up_as_busy_behind_a_lock_that_stays(db, monkeypatch):
    session = finished(edit(3, title="Ours"))
    monkeypatch.setattr(right_of_way, "PATIENCE", 0.2)
    with db.connect(autocommit=False) as production:
        production.execute("SELECT FROM tracker_issue WHERE id = 3 FOR UPDATE")
        with pytest.raises(Busy):
            promote_session(session)
    assert promote_session(session).status == "promoted"


def test_an_open_session_that_holds_the_same_row_gives_way():
    session, other = finished(edit(3, title="Ours"), new_issue()), open_session()
    with operation(other, "hold the row"):
        edit(3, priority="urgent")()
    promote_session(session)
    with operation(other, "go on"):
        assert (issue(3).title, issue(3).priority) == ("Ours", "urgent")


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(envelope.rcpt_tos)
        return "250 OK"


KILLED_AFTER_THE_COMMIT = """
import os, signal
from cowscore_django import effects, promote_session
effects.release = lambda effect: os.kill(os.getpid(), signal.SIGKILL)
promote_session("{}")
"""


def test_kill_9_between_the_commit_and_the_release_loses_no_effect(site, launch):
    mailbox = Mailbox()
    smtp = Controller(mailbox, hostname="127.0.0.1", port=free_port())
    smtp.start()
    try:
        site = site.variant(env={"EVALSITE_EMAIL_URL": f"smtp://127.0.0.1:{smtp.port}"})
        server = launch.server(site)
        session = server.control.open()
        server.client(session=session).patch("/api/issues/3/", json={"title": "Ours", "assignees": [4]})
        server.control.finish(session)
        killed = site.manage("shell", "-c", KILLED_AFTER_THE_COMMIT.format(session), check=False)
        assert (killed.returncode, issue(3).title, mailbox) == (-signal.SIGKILL, "Ours", [])
        assert "0 still waiting" in site.cowscore("promote", session, check=True).stdout
        assert mailbox == [["designer@example.com"]]
        assert not Release.objects.filter(session=session)
    finally:
        smtp.stop()
