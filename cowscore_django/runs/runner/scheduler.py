"""Drive a run: replay its tasks' references, then keep a number of trials running until none is left."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from django.db.models.functions import Now

from cowscore_django.errors import CowscoreError
from cowscore_django.models import Run, Task, Trial
from cowscore_django.references import replay
from cowscore_django.runs.agents.environment import masker_for
from cowscore_django.runs.reports.results import UNFINISHED
from cowscore_django.runs.runner import claims
from cowscore_django.runs.runner.backends import TrialBackend
from cowscore_django.runs.runner.escapes import first_escape
from cowscore_django.transport.probe import NotIsolated
from cowscore_django.transport.target import Target

RESEND_SECONDS = 15.0  # the messages that a worker had prefetched are lost if it is killed
UNTAKEN_SECONDS = 120.0


@dataclass
class _Offer:
    """A ticket that this scheduler has sent to its backend, with the time and the number of sends."""

    ticket: UUID
    sent: float
    sends: int = 1


def replay_references(run: Run, target: Target, begin: Callable[[Task], None] = lambda task: None) -> None:
    """Replay the references of each unfinished task. If one fails, its trials become errors, and no agent runs."""
    claims.recover(run)
    for task in Task.objects.filter(pk__in=run.trials.filter(status__in=UNFINISHED).values("task")):
        begin(task)
        replay_one(run, task, target)


def replay_one(run: Run, task: Task, target: Target) -> None:
    try:
        replay(task, target.base_url, target.headers)
    except CowscoreError as error:
        run.trials.filter(task=task, status=Trial.Status.PENDING).update(
            status=Trial.Status.ERRORED, reason=masker_for(target).text(str(error)), claim=None, finished_at=Now()
        )


def run_trials(
    run: Run, backend: TrialBackend, concurrency: int, ended: Callable[[list[int]], None] = lambda ids: None
) -> None:
    """
    Hand the run's pending trials to `backend`, and poll until all have ended. `ended` is called with the ids of those
    that have just ended.

    A trial is "offered" when it is handed over, though no worker may have started it yet. At most `concurrency` trials
    are offered or running at once. The run stops with an error if a trial escaped its isolation, or if no worker takes
    one for `UNTAKEN_SECONDS`.

    However this returns, Ctrl-C included, no agent is left running and every unfinished trial can be resumed.
    """
    offers: dict[int, _Offer] = {}
    unfinished = run.trials.filter(status__in=UNFINISHED)
    waiting = set(unfinished.values_list("pk", flat=True))
    if waiting:
        Run.objects.filter(pk=run.pk).update(finished_at=None)
    active_at = time.monotonic()
    try:
        while waiting:
            claims.recover(run)
            states = {pk: (status, claim) for pk, status, claim in unfinished.values_list("pk", "status", "claim")}
            if finished := sorted(waiting - states.keys()):
                ended(finished)
                if escape := first_escape(run.trials.filter(pk__in=finished)):
                    raise NotIsolated(f"The run was stopped. {escape.reason}")
            waiting = set(states)
            # Forget the offers of trials that have ended or were taken back, which frees their places.
            offers = {pk: offer for pk, offer in offers.items() if pk in states and states[pk][1] == offer.ticket}
            pending = [pk for pk, (status, _) in states.items() if status == Trial.Status.PENDING]
            _dispatch(backend, pending, offers, concurrency)
            if finished or len(pending) < len(states):
                active_at = time.monotonic()
            elif time.monotonic() - active_at > UNTAKEN_SECONDS:
                raise CowscoreError(
                    f"No worker took a trial in {UNTAKEN_SECONDS:g} seconds. Start one, and go on with --resume."
                )
            if waiting:
                backend.wait()
        Run.objects.filter(pk=run.pk, finished_at=None).update(finished_at=Now())
    finally:
        backend.stop()
        claims.reset(unfinished.filter(claim__in=[offer.ticket for offer in offers.values()]))


def _dispatch(backend: TrialBackend, pending: list[int], offers: dict[int, _Offer], concurrency: int) -> None:
    """Offer pending trials while there is room, and resend unclaimed offers at growing intervals."""
    now = time.monotonic()
    for trial_id in pending:
        if offer := offers.get(trial_id):
            if now - offer.sent > RESEND_SECONDS * min(offer.sends, 4):
                offer.sent, offer.sends = now, offer.sends + 1
                backend.start(trial_id, offer.ticket)
        elif len(offers) < concurrency and (ticket := claims.offer(trial_id)):
            offers[trial_id] = _Offer(ticket, now)
            backend.start(trial_id, ticket)
