"""Start and finish a reference that a person records in the browser."""

from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from cowscore_django import suites
from cowscore_django.errors import TaskError
from cowscore_django.models import Session, Task
from cowscore_django.references.adoption import retire
from cowscore_django.references.opening import open_session
from cowscore_django.scoring.storage import score_session
from cowscore_django.transport.finishing import finish_session
from cowscore_django.transport.throwaway import delete_session

_DOUBLE_CLICK = timedelta(seconds=10)


def start(task: Task, person: str, headers: Mapping[str, str]) -> Session:
    """A double click gets one session: its two requests may run at once, and the browser keeps either answer."""
    since = timezone.now() - _DOUBLE_CLICK
    session = open_session(task.slug, "reference", person[:200], headers=headers)
    if session.status != Session.Status.OPEN:
        raise TaskError(
            "The recording could not start. " + session.reason.replace("with --header", "beside the button")
        )
    with transaction.atomic():
        Task.objects.select_for_update(no_key=True).get(pk=task.pk)
        others = Session.objects.filter(task=task, recorded_by=person, status=Session.Status.OPEN, change_count=0)
        if not (first := others.filter(created_at__gte=since).first()):
            Session.objects.filter(pk=session.pk).update(recorded_by=person)
            return session
    delete_session(session)
    return first


def finish(session: Session, answer: str | None) -> str:
    """Returns why the recording is of no use, if it is not. It is then retired, so that no agent is scored by it."""
    finish_session(session, answer, score=False)
    if fault := _fault(session):
        retire(session, by="cowscore")
    return fault


def _fault(session: Session) -> str:
    assert session.task
    if session.status != Session.Status.FINISHED:
        return f"It ended {session.status}. {session.reason}"
    standings = (each for each in suites.references_of(session.task) if each.session.pk == session.pk)
    if unfit := next((each.unfit for each in standings), ""):
        return f"{unfit} Record it again."
    try:
        score = score_session(session)
    except TaskError as error:
        return str(error)
    if not score.passed:
        return f"It fails its own task. {' '.join(score.feedback.splitlines()[1:4])}"
    judges_otherwise = any(map(session.frozen_task.get, ("answer", "forbid", "checks", "emails")))
    sends = session.effects.filter(kind__in=("email", "http"), state="held")
    if not (score.matched or judges_otherwise or sends.exists()):
        return "It changed nothing, so an agent that does nothing would pass. If that is meant, press Restore."
    return ""
