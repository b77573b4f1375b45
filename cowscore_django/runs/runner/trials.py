"""Run one trial, from its claim to its score, in a thread of the runner or on a Celery worker."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import connections
from django.db.models.functions import Now

from cowscore_django.errors import CowscoreError, TaskError
from cowscore_django.models import Run, Session, Trial
from cowscore_django.redaction import Masker
from cowscore_django.references import open_session, replay
from cowscore_django.runs.agents.launcher import AgentLauncher
from cowscore_django.runs.reports.results import score_copy
from cowscore_django.runs.runner import claims
from cowscore_django.runs.runner.escapes import has_escape_flag, with_escape_flag
from cowscore_django.scoring.storage import score_session
from cowscore_django.sessions import discard_session, finish_session, get_session
from cowscore_django.suites.entries import scripts_of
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
    fields: dict[str, Any] = {}
    session = None
    with claims.renewed(trial_id, ticket) as lost:

        def cancelled() -> bool:
            return lost.is_set() or stopped()

        try:
            launcher = launcher_for(trial.run)
            if trial.attempts > 1 and scripts_of(trial.task.definition):
                _replay_again(trial, launcher.target)
            url, headers = launcher.target.url, launcher.target.headers
            seed = f"{trial.task.slug} {trial.number}"  # equal in two runs, so that their trials pair up
            session = open_session(trial.task.slug, agent=trial.run.label, seed=seed, base_url=url, headers=headers)
            if claims.held(trial_id, ticket).update(session=session):
                _attempt(trial, session, launcher, cancelled, fields)
        except Exception as error:
            expected = isinstance(error, CowscoreError)
            if not expected:
                logger.exception("Trial %s of run %r failed", trial, trial.run.label)
                connections.close_all()
            reason = Masker().prose(str(error) if expected else f"{type(error).__name__}: {error}")
            if fields.get("status") != Trial.Status.ERRORED:  # keep an earlier error, which probably caused this one
                fields.update(status=Trial.Status.ERRORED, reason=reason)
        ended = get_session(session) if session else None
        if ended and ended.status == Session.Status.CONFLICTED and fields and not has_escape_flag(fields.get("score")):
            if not ended.met_outside and trial.attempts < claims.MAX_ATTEMPTS:
                reason = f"{ended.reason} Its trial was run again."
                claims.reset(claims.held(trial_id, ticket), attempts=None, reason=reason)
                return
            fields.update(status=Trial.Status.ERRORED, reason=_conflict(ended, trial.attempts))
        if session and ended and ended.status == Session.Status.OPEN:
            with suppress(CowscoreError):
                discard_session(session, fields.get("reason") or "Its trial was cut short.")
        if fields:
            claims.held(trial_id, ticket).update(**fields, claim=None, claim_until=None, finished_at=Now())


def _replay_again(trial: Trial, target: Target) -> None:
    """Production may have moved under the reference, which would then conflict with every attempt."""
    try:
        replay(trial.task, target.url, target.headers)
    except TaskError as error:
        raise TaskError(f"Its last attempt was cut short, or conflicted with production. Now: {error}") from error


def _conflict(session: Session, attempts: int) -> str:
    if session.met_outside:
        return f"Its goal was met outside its session, so it was not run again. {session.reason}"
    return f"It still conflicted with production after {attempts} attempts. {session.reason}"


def _attempt(
    trial: Trial, session: Session, launcher: AgentLauncher, cancelled: Callable[[], bool], fields: dict[str, Any]
) -> None:
    """
    Run the agent, then finish and score its session. The Trial's new values go into `fields` step by step, so that the
    caller has the agent's output even if scoring raises.
    """
    if session.status != Session.Status.OPEN:
        raise CowscoreError(session.reason)
    connections.close_all()  # hold no database connection while the agent runs, which may take an hour
    attempt = launcher.attempt(
        str(session.pk), trial.task.slug, session.frozen_task["prompt"], trial.run.timeout, cancelled
    )
    if cancelled() and attempt.fields["exit_code"] is None:
        return
    fields.update(attempt.fields)
    try:
        call_with_retries(lambda: finish_session(session, attempt.answer, score=False))
        fields["score"] = score_copy(score_session(session.pk))
    except CowscoreError as error:
        raise CowscoreError(get_session(session).reason or str(error)) from error
    finally:
        if attempt.escaped:
            fields["score"] = with_escape_flag(fields.get("score"))
