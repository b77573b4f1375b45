"""
Release promoted effects. They are listed in the promotion's own transaction, so a crash loses none.

Whoever sends an effect holds the lock on its row until the outcome is stored. So a retry cannot send it a second time
while the first is in flight, and the claim of a process that dies ends with its connection.
"""

import atexit
import logging
import threading
import time
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from django.db import connection, connections, transaction
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL

from cowscore_django import effects
from cowscore_django.context import outside
from cowscore_django.models import Effect, Release, Session
from cowscore_django.redaction import Masker

logger = logging.getLogger("cowscore")

# These wait for somebody else's server, so a thread sends them, and the caller waits only so long.
_REMOTE_KINDS = ("email", "http")
WAIT_FOR_ONE = 4.0  # seconds
_WAIT_FOR_ALL = 15.0
WAIT_AT_EXIT = 10.0  # for each one, in a process that is ending, such as the command

# A locked row has its locker's transaction in `xmax`. Trying the lock instead would make a sender skip the row.
_IS_LOCKED = "cowscore_release.xmax IN (SELECT transactionid FROM pg_locks WHERE locktype = 'transactionid')"


@dataclass
class ReleaseReport:
    released: int = 0
    errors: list[str] = field(default_factory=list)


class _Pending(NamedTuple):
    pk: int
    session: UUID
    kind: str
    key: str
    summary: str


def release_pending(session: Session | None = None) -> ReleaseReport:
    """
    Release what is in the outbox, for one session or for all. What fails stays, for the next call.

    A crash between sending an effect and removing it from the outbox sends that one effect twice.
    """
    return _release_all(Release.objects.filter(session=session) if session else Release.objects.all())


def retry(entry: Release) -> ReleaseReport:
    """Release one effect, with those that must stay in order with it: the other writes to the same file, say."""
    effect = entry.effect
    same = Release.objects.filter(session=entry.session_id, effect__kind=effect.kind, effect__key=effect.key)
    return _release_all(same if effect.key else same.filter(pk=entry.pk))


def give_up(entry: Release) -> bool:
    """Take an effect out of the outbox, unsent. False if it is being sent, or has been."""
    with transaction.atomic():
        if not Release.objects.select_for_update(skip_locked=True).filter(pk=entry.pk).first():
            return False
        _strike_off(entry, "dropped")
    return True


def waiting(session: Session) -> QuerySet[Release]:
    """The session's entries, each with `sending`: whether some process is releasing it at this moment."""
    return Release.objects.filter(session=session).annotate(sending=RawSQL(_IS_LOCKED, [], BooleanField()))


def _release_all(entries: QuerySet[Release]) -> ReleaseReport:
    columns = ("pk", "session", "effect__kind", "effect__key", "effect__summary")
    pending = [_Pending(*row) for row in entries.values_list(*columns)]
    # A thread has its own connection, which would not see what the caller's transaction has written.
    remote = () if connection.in_atomic_block else _REMOTE_KINDS
    here = _Batch([each for each in pending if each.kind not in remote])
    here.release()
    threads = [_Sender(found) for kind in remote if (found := [each for each in pending if each.kind == kind])]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + _WAIT_FOR_ALL
    for thread in threads:
        thread.wait(WAIT_FOR_ONE, deadline)
    reports = [batch.so_far() for batch in (here, *(thread.batch for thread in threads))]
    return ReleaseReport(sum(r.released for r in reports), [error for r in reports for error in r.errors])


class _Batch:
    """Effects to release in order."""

    def __init__(self, pending: list[_Pending]) -> None:
        self.pending = pending
        self.outcomes: list[str | None] = []  # an error, "" for one that was released, None for one that was not tried
        self.moved_at = time.monotonic()

    def release(self) -> None:
        others_busy, failed = set(), set()
        for each in self.pending:
            outcome, order = None, (each.session, each.kind, each.key)
            if each.session not in others_busy and not (each.key and order in failed):
                outcome = _attempt(each.pk)
                if outcome is None and Release.objects.filter(pk=each.pk).exists():
                    others_busy.add(each.session)  # another process is going through this session's effects
                    outcome = f"{each.kind}: {each.summary} is being sent by another process."
                elif outcome:
                    failed.add(order)
            self.outcomes.append(outcome)
            self.moved_at = time.monotonic()

    def so_far(self) -> ReleaseReport:
        outcomes = list(self.outcomes)
        late = [f"{each.kind}: {each.summary} has not got through yet." for each in self.pending[len(outcomes) :]]
        return ReleaseReport(outcomes.count(""), [*filter(None, outcomes), *late])


class _Sender(threading.Thread):
    def __init__(self, pending: list[_Pending]) -> None:
        super().__init__(name="cowscore-outbox", daemon=True)
        self.batch = _Batch(pending)

    def run(self) -> None:
        try:
            with outside():  # on a session server, a new thread may otherwise neither write nor send
                self.batch.release()
        except Exception:
            logger.exception("Could not go through the outbox")
        finally:
            connections.close_all()

    def wait(self, for_one: float, deadline: float = float("inf")) -> None:
        """Until it has ended, or one effect has taken `for_one` seconds."""
        while self.is_alive() and (left := min(self.batch.moved_at + for_one, deadline) - time.monotonic()) > 0:
            self.join(left)


@atexit.register
def _wait_for_senders() -> None:
    for thread in threading.enumerate():
        if isinstance(thread, _Sender):
            thread.wait(WAIT_AT_EXIT)


def _attempt(pk: int) -> str | None:
    """The error, or "" if it was released. None if it is gone, or someone else has it."""
    with transaction.atomic():
        entry = Release.objects.select_for_update(skip_locked=True).filter(pk=pk).first()
        if entry is None:
            return None
        with connection.cursor() as cursor:  # the host's limit would take the lock away from a slow send
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        if error := _release(entry):
            Release.objects.filter(pk=pk).update(error=error)
        else:
            _strike_off(entry, effects.RELEASED)
        return error


def _strike_off(entry: Release, state: str) -> None:
    Effect.objects.filter(pk=entry.effect_id).update(state=state, payload=None)
    Release.objects.filter(pk=entry.pk).delete()


def _release(entry: Release) -> str:
    try:
        with transaction.atomic():
            effects.release(entry.effect)
    except Exception as error:
        logger.warning("Could not release effect %s of %s: %s", entry.effect_id, entry.session_id, type(error).__name__)
        return Masker().text(f"{entry.effect} was not released: {_reason(error)}")
    return ""


def _reason(error: BaseException) -> str:
    """Only the type and status code: a broker's or mail server's own words can hold its address, password and all."""
    code = getattr(error, "smtp_code", None) or getattr(getattr(error, "response", None), "status_code", None)
    reason = f"{type(error).__name__} ({code})." if isinstance(code, int) else f"{type(error).__name__}."
    if any("Timeout" in type(each).__name__ for each in (error, error.__context__)):
        reason += " No answer came in time, so it may have arrived all the same."
    return reason
