"""
Who runs a trial. The runner offers it under a ticket, and whoever shows that ticket first takes it, so a message that
is delivered twice, or after Ctrl-C, does nothing. The taker renews its claim; one that lapses is taken back.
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

from cowscore_django.errors import NotOpen, UnknownSession
from cowscore_django.models import Run, Trial
from cowscore_django.sessions import discard_session

LEASE = timedelta(seconds=20)  # by the database's clock, since machines' clocks differ
RENEW_SECONDS = 2.0
MAX_ATTEMPTS = 3

_RESULTS = (
    *("session", "reason", "score", "stdout", "stderr", "transcript", "exit_code", "seconds", "input_tokens"),
    *("output_tokens", "started_at", "finished_at", "worker", "claim", "claim_until"),
)


def offer(trial_id: int) -> UUID | None:
    ticket = uuid4()
    return ticket if Trial.objects.filter(pk=trial_id, status=Trial.Status.PENDING).update(claim=ticket) else None


def take(trial_id: int, ticket: UUID) -> bool:
    return bool(
        Trial.objects.filter(pk=trial_id, claim=ticket, status=Trial.Status.PENDING).update(
            status=Trial.Status.RUNNING,
            claim_until=Now() + LEASE,
            worker=f"{socket.gethostname()}:{os.getpid()}",
            attempts=F("attempts") + 1,
            started_at=Now(),
        )
    )


def held(trial_id: int, ticket: UUID) -> QuerySet[Trial]:
    """The trial, for as long as this ticket holds it. Every write to a running trial goes through here."""
    return Trial.objects.filter(pk=trial_id, claim=ticket, status=Trial.Status.RUNNING)


@contextmanager
def renewed(trial_id: int, ticket: UUID) -> Iterator[threading.Event]:
    """Renews the claim meanwhile. The event is set when the claim has been taken away."""
    lost, done = threading.Event(), threading.Event()

    def renew() -> None:
        while not done.wait(RENEW_SECONDS) and not lost.is_set():
            try:
                if not held(trial_id, ticket).update(claim_until=Now() + LEASE):
                    lost.set()
            except DatabaseError:
                connections.close_all()
        connections.close_all()

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield lost
    finally:
        done.set()
        thread.join()


def reset(trials: QuerySet[Trial], attempts: int | None = 0) -> None:
    """Make trials pending again. Their sessions are discarded, or half-done work would be left to promote."""
    blank = {name: Trial._meta.get_field(name).get_default() for name in _RESULTS}  # type: ignore[union-attr]
    counted = {} if attempts is None else {"attempts": attempts}
    for trial_id in list(trials.values_list("pk", flat=True)):
        with transaction.atomic():
            if trial := trials.select_for_update().filter(pk=trial_id).first():
                _discard(trial)
                Trial.objects.filter(pk=trial_id).update(status=Trial.Status.PENDING, **blank, **counted)


def recover(run: Run) -> None:
    """Take back the trials whose process died. One that keeps killing its workers is an error in the end."""
    lapsed = run.trials.filter(status=Trial.Status.RUNNING, claim_until__lt=Now())
    reset(lapsed.filter(attempts__lt=MAX_ATTEMPTS), attempts=None)
    for trial in lapsed.filter(attempts__gte=MAX_ATTEMPTS):
        _discard(trial)
        reason = f"The process that ran this trial was lost, {trial.attempts} times."
        lapsed.filter(pk=trial.pk).update(status=Trial.Status.ERRORED, reason=reason, claim=None, finished_at=Now())


def _discard(trial: Trial) -> None:
    if trial.session_id:
        with suppress(NotOpen, UnknownSession):
            discard_session(trial.session_id, "Its trial was cut short, or is being run again.")
