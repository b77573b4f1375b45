"""A session's status: opening, finishing, expiring and discarding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from cowscore_django import effects, suites
from cowscore_django.conf import config
from cowscore_django.context import current, outside
from cowscore_django.errors import BadRequest, Busy, Conflict, Disabled, NotOpen, TaskError, Undecidable, UnknownSession
from cowscore_django.isolation.contention import pool
from cowscore_django.journal import lease
from cowscore_django.models import Checkpoint, SealedRequest, Session, Task
from cowscore_django.models.ids import SessionRef, session_id_of
from cowscore_django.redaction import Masker
from cowscore_django.scoring import storage
from cowscore_django.sessions import events, inspection, operations
from cowscore_django.sessions.readiness import require_enabled
from cowscore_django.suites.expectations.real_data import RealData
from cowscore_django.suites.tenants import in_tenant

Status = Session.Status
_T = TypeVar("_T")

_LONGEST_ANSWER = 1_000_000
_LONGEST_PROMPT = 100_000


def get_session(session: SessionRef) -> Session:
    """Fresh from the database."""
    session_id = session_id_of(session)
    with outside():
        found = Session.objects.select_related("task").filter(pk=session_id).first()
        if found is None:
            raise UnknownSession(f"There is no session {session_id}.")
        if found.status == Status.OPEN and found.expires_at <= timezone.now():
            expire_overdue()
            found.refresh_from_db()
    return found


class _CurrentSession:
    session: Session | None = None


def current_session() -> Session | None:
    """The session that the calling code runs in, or None, without a query, outside any."""
    active = current()
    if active is None:
        return None
    cached = active.state(_CurrentSession)
    cached.session = cached.session or get_session(active.draft.session_id)
    return cached.session


def open_session(
    task: Task | str | None = None,
    role: str = "agent",
    agent: str = "",
    *,
    prompt: str = "",
    requested_by: str = "",
    freeze: Callable[[Task, str], dict[str, Any]] = suites.freeze,
) -> Session:
    """
    If the task cannot be resolved on today's data, the session is `errored` from the start, with the reason.

    `prompt` and `requested_by` tell the reviewer what the agent was asked, and by whom. `references.open_session`
    builds on this: it gives a `freeze` for tasks that need an instance.
    """
    require_enabled()
    if current():
        raise BadRequest("A session cannot be opened from inside an operation.")
    if role not in (Session.Role.AGENT, Session.Role.REFERENCE):
        raise BadRequest('The role is "agent" or "reference".')
    if not isinstance(agent := agent or "", str) or len(agent) > 200 or Masker().text(agent) != agent:
        raise BadRequest("The agent's label is text of at most 200 characters.")
    session = Session(role=role, agent=agent, expires_at=_expiry())
    session.prompt = _for_reviewer("prompt", prompt, _LONGEST_PROMPT)
    session.requested_by = _for_reviewer("requested_by", requested_by, 200)
    if task is not None:
        session.task = suites.get_task(task)
        try:
            session.frozen_task = freeze(session.task, role)
            session.setup_id = session_id_of(found) if (found := suites.setup_of(session.frozen_task)) else None
        except TaskError as error:
            session.status, session.reason, session.finished_at = Status.ERRORED, str(error), timezone.now()
    session.save(force_insert=True)
    return session


def _expiry() -> datetime:
    return timezone.now() + timedelta(hours=config().limits.hours)


@contextmanager
def setting_up(task: Task) -> Iterator[Session]:
    """A session for the task's `setup`. What it keeps aside stays, since sessions that are built on it read that."""
    session = Session.objects.create(
        role=Session.Role.SETUP, agent=f"set-up of {task.slug}"[:200], expires_at=_expiry()
    )
    try:
        yield session
    finally:
        reason = "It is a task's set-up, and so is never promoted."
        Session.objects.filter(pk=session.pk).update(status=Status.DISCARDED, reason=reason, finished_at=timezone.now())
        Checkpoint.objects.filter(session=session).delete()
        SealedRequest.objects.filter(operation__in=session.operations.all()).only("pk").delete()
        _let_go(session)
        _reloaded(session)


def _let_go(session: Session) -> None:
    pool.get().drop_session(session.pk)
    lease.tell_holders(session.pk)


def _for_reviewer(name: str, text: str | None, longest: int) -> str | None:
    if not isinstance(text := text or "", str) or len(text) > longest:
        raise BadRequest(f"`{name}` is text of at most {longest:,} characters.")
    return Masker().value(text)[:longest] or None


def inspect(session: SessionRef, function: Callable[[], _T]) -> _T:
    """Call `function` on the session's data, and journal nothing. It is called again if it has to give way."""
    require_enabled()
    return inspection.look(get_session(session), function)


def finish_session(session: SessionRef, answer: str | None = None, *, score: bool = True) -> Session:
    """Waits for a request that is still running. Finishing again changes nothing."""
    return finish_with(close, session, answer, score)


def finish_with(
    close: Callable[[UUID, str | None], bool], session: SessionRef, answer: str | None, score: bool
) -> Session:
    """`close` may do its work in another process. What follows it, such as scoring or promoting, starts in this one."""
    if answer is not None and not (isinstance(answer, str) and len(answer) <= _LONGEST_ANSWER):
        raise BadRequest(f"The answer is text of at most {_LONGEST_ANSWER:,} characters.")
    found = get_session(session)
    if found.status == Status.DISCARDED:
        raise NotOpen(f"Session {found.pk} was discarded, so it cannot be finished.")
    if found.status == Status.OPEN and close(found.pk, answer and Masker().text(answer)):
        found = get_session(found)
        with transaction.atomic(savepoint=False):  # with autocommit off, `on_commit` needs a block
            if score and found.task_id and found.status == Status.FINISHED:
                transaction.on_commit(partial(storage.request_score, found.pk))
            transaction.on_commit(partial(events.session_finished.send_robust, Session, session=found))
    return _reloaded(session)


def close(session_id: UUID, answer: str | None) -> bool:
    """Look inside the session, and mark it finished. False if someone else was quicker."""
    with suppress(NotOpen), operations.exclusive(session_id) as turn:
        return _finish(get_session(session_id), turn, answer)
    return False


def _finish(session: Session, turn: lease.Lease, answer: str | None) -> bool:
    session.answer, session.status = answer, Status.FINISHED
    observed = _look_inside(session)
    values = {name: getattr(session, name) for name in ("answer", "status", "reason", "findings")}
    session.finished_at = timezone.now()
    with transaction.atomic():
        mine = Session.objects.filter(pk=session.pk, status=Status.OPEN, lease=turn.token)
        if not mine.update(**values, finished_at=session.finished_at, lease=None, lease_until=None):
            if get_session(session).status == Status.OPEN:
                raise Busy("The session took another request while it was being finished. Finish it again.")
            return False
        turn.spent = True
        storage.keep(session, observed)
        Checkpoint.objects.filter(session=session).delete()
    return True


def _look_inside(session: Session) -> Any:
    """Evaluate the task's expectations on the session's data, and note what scoring will need to know of it."""

    frozen = session.frozen_task

    def look(real: RealData) -> Any:
        with _ending_on_error(session):
            session.findings = suites.evaluate(session, real) if session.task_id else {}
        with suppress(TaskError), in_tenant(frozen.get("tenant")):
            return storage.observe(session)
        return storage.observe(session)

    try:
        observed = inspection.look_and_ask(session, look)
        # A replayed reference has no answer for a check to read.
        if session.status == Status.FINISHED and (session.role == Session.Role.AGENT or session.answer is not None):
            with _ending_on_error(session):
                session.findings = inspection.with_checks(session)
    except (Conflict, Busy, Disabled) as error:
        if not (session.setup_id or any(map(frozen.get, ("expect", "allow", "checks")))):
            return look(RealData(session))  # the journal is enough for a verdict; only the names of new rows are lost
        if not isinstance(error, Conflict):
            raise
        session.status, session.reason = Status.CONFLICTED, str(error)
        return None
    return observed


@contextmanager
def _ending_on_error(session: Session) -> Iterator[None]:
    try:
        yield
    except TaskError as error:
        session.status, session.reason = Status.ERRORED, str(error)
    except Undecidable as error:
        session.status, session.reason = Status.CONFLICTED, str(error)
        session.findings = {"met_outside": error.met_outside}


def discard_session(session: SessionRef, reason: str = "") -> Session:
    """Its journal and score stay. What it kept aside goes, and what is left of it can no longer be promoted."""
    found = get_session(session)
    with transaction.atomic():
        found = Session.objects.select_for_update(no_key=True).get(pk=found.pk)
        if found.status == Status.PROMOTED:
            raise NotOpen(f"Session {found.pk} was promoted, so there is nothing left to discard.")
        if found.status != Status.DISCARDED:
            found.status, found.reason = Status.DISCARDED, Masker().text(reason) or found.reason
            found.finished_at = found.finished_at or timezone.now()
            found.save(update_fields=["status", "reason", "finished_at"])
            Checkpoint.objects.filter(session=found).delete()
            effects.forget(found.pk)
            transaction.on_commit(partial(events.session_discarded.send_robust, Session, session=found))
    _let_go(found)
    return _reloaded(session)


def expire_overdue() -> int:
    now = timezone.now()
    overdue = Session.objects.filter(status=Status.OPEN, expires_at__lte=now)
    return overdue.update(status=Status.EXPIRED, reason=lease.EXPIRED, finished_at=now)


def _reloaded(session: SessionRef) -> Session:
    """The caller's own object is brought up to date too."""
    if not isinstance(session, Session):
        return get_session(session)
    session.refresh_from_db()
    session.__dict__.pop("tables", None)
    return session
