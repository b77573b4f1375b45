"""Run one trial, from its claim to its score, in a thread of the runner or on a Celery worker."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from django.db import connections
from django.db.models.functions import Now

from cowscore_django.errors import CowscoreError, TaskError
from cowscore_django.models import Run, Session, Trial
from cowscore_django.redaction import Masker
from cowscore_django.references import open_session, replay
from cowscore_django.runs.agents.launcher import AgentLauncher, AgentResult
from cowscore_django.runs.reports.results import score_copy
from cowscore_django.runs.runner import claims
from cowscore_django.runs.runner.escapes import has_escape_flag, with_escape_flag
from cowscore_django.scoring.storage import score_session
from cowscore_django.sessions import discard_session, get_session
from cowscore_django.suites.entries import scripts_of
from cowscore_django.transport.finishing import finish_session
from cowscore_django.transport.retry import call_with_retries
from cowscore_django.transport.target import Target

logger = logging.getLogger("cowscore")


def run_trial(
    trial_id: int, ticket: UUID, launcher_for: Callable[[Run], AgentLauncher], stopped: Callable[[], bool] = bool
) -> None:
    """
    Claim the trial, open its session, run the agent and store the result. Any failure of ours makes the trial an error.
    A trial that is cancelled stores nothing, so that it can be run again. One that production got in the way of becomes
    pending again.
    """
    if not claims.take(trial_id, ticket):
        return
    trial = Trial.objects.select_related("run", "task").get(pk=trial_id)
    work = TrialRun(trial, ticket)
    with claims.renewed(trial_id, ticket) as lost:

        def cancelled() -> bool:
            return lost.is_set() or stopped()

        with work.errors_recorded():
            launcher = launcher_for(trial.run)
            if session := work.open(launcher.target):
                connections.close_all()  # hold no database connection while the agent runs, which may take an hour
                prompt = session.frozen_task["prompt"]
                result = launcher.attempt(str(session.pk), trial.task.slug, prompt, trial.run.timeout, cancelled)
                if not (cancelled() and result.fields["exit_code"] is None):
                    work.score(result)
        work.settle()


class TrialRun:
    """The steps of a claimed trial. Its new values gather in `fields`, so that they outlast an error."""

    def __init__(self, trial: Trial, ticket: UUID) -> None:
        self.trial, self._held = trial, claims.held(trial.pk, ticket)
        self.fields: dict[str, Any] = {}
        self.session: Session | None = None

    @contextmanager
    def errors_recorded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            expected = isinstance(error, CowscoreError)
            if not expected:
                logger.exception("Trial %s of run %r failed", self.trial, self.trial.run.label)
                connections.close_all()
            reason = Masker().prose(str(error) if expected else f"{type(error).__name__}: {error}")
            if self.fields.get("status") != Trial.Status.ERRORED:  # keep an earlier error, the likely cause of this one
                self.fields.update(status=Trial.Status.ERRORED, reason=reason)

    def open(self, target: Target) -> Session | None:
        """None if the claim has been lost."""
        trial, task = self.trial, self.trial.task
        if trial.attempts > 1 and scripts_of(task.definition):
            _replay_again(trial, target)
        seed = f"{task.slug} {trial.number}"  # equal in two runs, so that their trials pair up
        self.session = open_session(
            task.slug, agent=trial.run.label, seed=seed, base_url=target.base_url, headers=target.headers
        )
        if not self._held.update(session=self.session):
            return None
        if self.session.status != Session.Status.OPEN:
            raise CowscoreError(self.session.reason)
        return self.session

    def score(self, result: AgentResult) -> None:
        session = self.session
        assert session
        self.fields.update(result.fields)
        try:
            call_with_retries(lambda: finish_session(session, result.answer, score=False))
            self.fields["score"] = score_copy(score_session(session.pk))
        except CowscoreError as error:
            raise CowscoreError(get_session(session).reason or str(error)) from error
        finally:
            if result.escaped:
                self.fields["score"] = with_escape_flag(self.fields.get("score"))

    def settle(self) -> None:
        """Store the result, or make the trial pending again."""
        fields, attempts = self.fields, self.trial.attempts
        ended = get_session(self.session) if self.session else None
        if ended and ended.status == Session.Status.CONFLICTED and fields and not has_escape_flag(fields.get("score")):
            if not ended.met_outside and attempts < claims.MAX_ATTEMPTS:
                claims.reset(self._held, attempts=None, reason=f"{ended.reason} Its trial was run again.")
                return
            fields.update(status=Trial.Status.ERRORED, reason=_conflict(ended, attempts))
        if ended and ended.status == Session.Status.OPEN:
            with suppress(CowscoreError):
                discard_session(ended, fields.get("reason") or "Its trial was cut short.")
        if fields:
            self._held.update(**fields, claim=None, claim_until=None, finished_at=Now())


def _replay_again(trial: Trial, target: Target) -> None:
    """Production may have moved under the reference, which would then conflict with every attempt."""
    try:
        replay(trial.task, target.base_url, target.headers)
    except TaskError as error:
        raise TaskError(f"Its last attempt was cut short, or conflicted with production. Now: {error}") from error


def _conflict(session: Session, attempts: int) -> str:
    if session.met_outside:
        return f"Its goal was met outside its session, so it was not run again. {session.reason}"
    return f"It still conflicted with production after {attempts} attempts. {session.reason}"
