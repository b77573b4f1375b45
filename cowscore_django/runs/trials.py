"""One trial, from its claim to its score. The same here and on a Celery worker."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import connections
from django.db.models.functions import Now

from cowscore_django.errors import Busy, CowscoreError
from cowscore_django.models import Run, Session, Trial
from cowscore_django.redaction import Masker
from cowscore_django.runs import claims
from cowscore_django.runs.launching import Launcher
from cowscore_django.runs.results import score_copy
from cowscore_django.runs.upstream import BUSY_SECONDS
from cowscore_django.scoring.storage import score_session
from cowscore_django.sessions import discard_session, finish_session, get_session, open_session

logger = logging.getLogger("cowscore")


def run_trial(
    trial_id: int, ticket: UUID, launcher_for: Callable[[Run], Launcher], stopped: Callable[[], bool] = bool
) -> None:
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
            session = open_session(task=trial.task.slug, agent=trial.run.label)
            if claims.held(trial_id, ticket).update(session=session):
                _attempt(trial, session, launcher, cancelled, fields)
        except Exception as error:
            expected = isinstance(error, CowscoreError)
            if not expected:
                logger.exception("Trial %s of run %r failed", trial, trial.run.label)
                connections.close_all()
            reason = Masker().prose(str(error) if expected else f"{type(error).__name__}: {error}")
            if fields.get("status") != Trial.Status.ERRORED:  # the first cause is the telling one
                fields.update(status=Trial.Status.ERRORED, reason=reason)
        if session and get_session(session).status == Session.Status.OPEN:
            with suppress(CowscoreError):
                discard_session(session, fields.get("reason") or "Its trial was cut short.")
        if fields:
            claims.held(trial_id, ticket).update(**fields, claim=None, claim_until=None, finished_at=Now())


def _attempt(
    trial: Trial, session: Session, launcher: Launcher, cancelled: Callable[[], bool], fields: dict[str, Any]
) -> None:
    """Fills `fields` as it goes, so that the agent's output is kept even if scoring fails."""
    if session.status != Session.Status.OPEN:
        raise CowscoreError(session.reason)
    connections.close_all()  # the agent may take an hour
    attempt = launcher.attempt(str(session.pk), trial.task.slug, trial.task.prompt, trial.run.timeout, cancelled)
    if cancelled() and attempt.fields["exit_code"] is None:
        return
    fields.update(attempt.fields)
    try:
        _finish(session, attempt.answer)
        fields["score"] = score_copy(score_session(session.pk))
    except CowscoreError as error:
        session = get_session(session)
        raise CowscoreError(session.reason or str(error)) from error


def _finish(session: Session, answer: str) -> None:
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            finish_session(session, answer, score=False)
            return
        except Busy:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)
