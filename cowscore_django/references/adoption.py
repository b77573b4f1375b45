"""Make a finished session one of a task's references, or stop it from being one."""

from django.utils import timezone

from cowscore_django import suites
from cowscore_django.errors import BadRequest, NotOpen
from cowscore_django.models import Reference, Session, Task
from cowscore_django.models.ids import SessionRef
from cowscore_django.redaction import Masker
from cowscore_django.sessions.lifecycle import get_session
from cowscore_django.suites.references.standing import FINISHED


def adopt(session: SessionRef, task: Task | str | None = None, *, by: str = "") -> suites.Standing:
    """Make the session a reference, or restore a retired one. The session's role and score do not change."""
    found = get_session(session)
    target = _task(found, task)
    if not Session.objects.filter(FINISHED, pk=found.pk).exists():
        advice = "Finish it first." if found.status == Session.Status.OPEN else found.reason
        raise NotOpen(f"Session {found.pk} is {found.status}, so it cannot be a reference. {advice}".strip())
    if failure := Reference.objects.filter(session=found).exclude(failure="").values_list("failure", flat=True).first():
        raise BadRequest(f"Session {found.pk} is a replay that stopped short, so it cannot be a reference. {failure}")
    kind = Reference.Kind.RECORDED if _is_recording(found, target) else Reference.Kind.ADOPTED
    if Reference.objects.filter(session=found, task=target, kind=Reference.Kind.REPLAYED).exists():
        kind = Reference.Kind.ADOPTED  # so that the next replay does not replace it
    values = {"kind": kind, "retired_at": None, "decided_by": Masker().text(by)}
    Reference.objects.update_or_create(task=target, session=found, defaults=values)
    return next(standing for standing in suites.references_of(target) if standing.session.pk == found.pk)


def retire(session: SessionRef, task: Task | str | None = None, *, by: str = "") -> None:
    """Stop scoring new sessions against this reference. Existing scores do not change."""
    found = get_session(session)
    rows = Reference.objects.filter(session=found)
    if task is None and len(tasks := list(rows.values_list("task__slug", flat=True))) == 1:
        task = tasks[0]
    target = _task(found, task)
    if _is_recording(found, target):
        Reference.objects.get_or_create(task=target, session=found, defaults={"kind": Reference.Kind.RECORDED})
    if not rows.filter(task=target).exists():
        raise BadRequest(f'Session {found.pk} is not a reference of "{target.slug}".')
    rows.filter(task=target, retired_at=None).update(retired_at=timezone.now(), decided_by=Masker().text(by))


def _task(session: Session, task: Task | str | None) -> Task:
    if not (chosen := task or session.task):
        raise BadRequest(f"Session {session.pk} has no task. Name the one that it is a reference for.")
    return suites.get_task(chosen)


def _is_recording(session: Session, task: Task) -> bool:
    return session.role == Session.Role.REFERENCE and session.task_id == task.pk
