"""
Make sure that only one process runs each trial.

The scheduler offers a trial by storing a random ticket in its row, and sends the ticket to a backend. The first process
to present it claims the trial, so a message that is delivered twice, or after Ctrl-C, does nothing. The claim is a
lease: its holder renews it while the trial runs, and the scheduler takes the trial back if it expires.
"""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import UUID, uuid4

from django.db import DatabaseError, connections, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from cowscore_django.context import outside
from cowscore_django.errors import Busy, NotOpen, UnknownSession
from cowscore_django.models import Run, Trial
from cowscore_django.sessions import discard_session

LEASE = timedelta(seconds=20)  # by the database's clock, since machines' clocks differ
RENEW_SECONDS = 2.0
MAX_ATTEMPTS = 3

_CUT_SHORT = "Its trial was cut short, or is being run again."
_RESULT_FIELDS = (
    *("session", "reason", "score", "stdout", "stderr", "transcript", "exit_code", "seconds", "input_tokens"),
    *("output_tokens", "started_at", "finished_at", "worker", "claim", "claim_until"),
)


def offer(trial_id: int) -> UUID | None:
    """Give a pending trial a new ticket, which cancels any earlier one. None if the trial is not pending."""
    ticket = uuid4()
    return ticket if Trial.objects.filter(pk=trial_id, status=Trial.Status.PENDING).update(claim=ticket) else None


def take(trial_id: int, ticket: UUID, worker: str = "") -> bool:
    """Claim the trial. False if the ticket was cancelled or has been used."""
    return bool(
        Trial.objects.filter(pk=trial_id, claim=ticket, status=Trial.Status.PENDING).update(
            status=Trial.Status.RUNNING,
            claim_until=Now() + LEASE,
            worker=worker or f"{socket.gethostname()}:{os.getpid()}",
            attempts=F("attempts") + 1,
            started_at=Now(),
        )
    )


def held(trial_id: int, ticket: UUID) -> QuerySet[Trial]:
    """
    A queryset of the trial, which is empty once this ticket has lost its claim. Update a running trial only through it,
    so that a process that was presumed dead cannot overwrite its successor's result.
    """
    return Trial.objects.filter(pk=trial_id, claim=ticket, status=Trial.Status.RUNNING)


def renew(trial_id: int, ticket: UUID) -> bool:
    return bool(held(trial_id, ticket).update(claim_until=Now() + LEASE))


@contextmanager
def renewed(trial_id: int, ticket: UUID) -> Iterator[threading.Event]:
    """Renew the claim in a thread during the block. Yields an event that is set if the claim is lost."""
    lost, done = threading.Event(), threading.Event()

    def keep_renewing() -> None:
        while not done.wait(RENEW_SECONDS) and not lost.is_set():
            try:
                with outside():  # on a session server, a new thread may otherwise not write
                    if not renew(trial_id, ticket):
                        lost.set()
            except (DatabaseError, Busy):
                connections.close_all()
        connections.close_all()

    thread = threading.Thread(target=keep_renewing, daemon=True)
    thread.start()
    try:
        yield lost
    finally:
        done.set()
        thread.join()


def reset(trials: QuerySet[Trial], attempts: int | None = 0, reason: str = _CUT_SHORT) -> None:
    """
    Make trials pending again, and discard their sessions so that nobody can promote half-done work. `attempts=None`
    keeps the count of attempts.
    """
    blank = {name: Trial._meta.get_field(name).get_default() for name in _RESULT_FIELDS}  # type: ignore[union-attr]
    counted = {} if attempts is None else {"attempts": attempts}
    for trial_id in list(trials.values_list("pk", flat=True)):
        with transaction.atomic():
            if trial := trials.select_for_update().filter(pk=trial_id).first():
                _discard(trial, reason)
                Trial.objects.filter(pk=trial_id).update(status=Trial.Status.PENDING, **blank, **counted)


def recover(run: Run) -> None:
    """Make trials whose claim has expired pending again. After MAX_ATTEMPTS, a trial becomes an error instead."""
    lapsed = run.trials.filter(status=Trial.Status.RUNNING, claim_until__lt=Now())
    reset(lapsed.filter(attempts__lt=MAX_ATTEMPTS), attempts=None)
    for trial in lapsed.filter(attempts__gte=MAX_ATTEMPTS):
        _discard(trial)
        reason = f"The process that ran this trial was lost, {trial.attempts} times."
        lapsed.filter(pk=trial.pk).update(status=Trial.Status.ERRORED, reason=reason, claim=None, finished_at=Now())


def _discard(trial: Trial, reason: str = _CUT_SHORT) -> None:
    if trial.session_id:
        with suppress(NotOpen, UnknownSession):
            discard_session(trial.session_id, reason)
