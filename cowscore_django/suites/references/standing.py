"""Which sessions are a task's references."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from cowscore_django import journal
from cowscore_django.models import Operation, Reference, Session, Task
from cowscore_django.scoring.diagnosis.requests import failures
from cowscore_django.scoring.inputs import goal
from cowscore_django.suites.references.staleness import staleness
from cowscore_django.suites.references.steps import step_of

Status = Session.Status

# A session that is errored may have a sound journal: its task had nothing to check yet, say.
FINISHED = Q(status__in=(Status.FINISHED, Status.SCORED, Status.PROMOTED)) | Q(
    status=Status.ERRORED, operation_count__gt=0
)


@dataclass(frozen=True)
class Standing:
    session: Session
    kind: str
    retired: bool
    flags: tuple[str, ...]  # its failed requests
    unfit: str  # why nothing is scored against it, if that is for a failed request

    @property
    def used(self) -> bool:
        return not (self.retired or self.unfit)


def references_of(task: Task, *, retired: bool = False) -> list[Standing]:
    """Newest first."""
    every = Reference.objects.filter(task=task)
    rows = {row.session_id: row for row in (every if retired else every.filter(retired_at=None))}
    unmarked = Session.objects.filter(task=task, role=Session.Role.REFERENCE).exclude(pk__in=every.values("session"))
    ids = [*rows, *unmarked.values_list("pk", flat=True)]
    sessions = list(Session.objects.filter(FINISHED, pk__in=ids).defer("findings"))
    flags: dict[UUID, list[str]] = {}
    failed = Operation.objects.filter(session__in=sessions, status_code__gte=400).exclude(path__endswith="/favicon.ico")
    for operation in failed.only("session", "number", "method", "path", "label", "status_code"):
        flag = f"Operation {operation.number} ({operation}) answered {operation.status_code}."
        flags.setdefault(operation.session_id, []).append(flag)

    found = []
    for session in sessions:
        row = rows.get(session.pk) or Reference(kind=Reference.Kind.RECORDED)
        own = tuple([row.failure] if row.failure else flags.get(session.pk, ()))
        unfit = row.failure or (_lost_write(session) if own and not row.retired_at else "")
        found.append(Standing(session, row.kind, row.retired_at is not None, own, unfit))
    return found


def alternatives(task: Task) -> tuple[goal.Reference, ...]:
    """The alternatives for a session that opens now. Unfit ones are named, so that its score can say so."""
    standings = references_of(task)
    if task.definition.get("expect") and not any(standing.used for standing in standings):
        # A replay that failed is reported by whoever asked for it, and the expectations stand without it.
        standings = [standing for standing in standings if standing.kind != Reference.Kind.REPLAYED]
    return tuple(
        goal.Reference(str(each.session.pk), " ".join(staleness(each.session, task)) if each.used else "", each.unfit)
        for each in standings
    )


def needed_sessions() -> set[UUID]:
    """Those that must not be pruned: today's references, and those that an existing session is scored against."""
    marked = Reference.objects.filter(session=OuterRef("pk"))
    recorded = Q(role=Session.Role.REFERENCE, task__isnull=False) & ~Exists(marked.filter(task=OuterRef("task")))
    current: QuerySet[Session] = Session.objects.filter(FINISHED, recorded | Exists(marked.filter(retired_at=None)))
    needed = set(current.values_list("pk", flat=True))
    for path in ("frozen_task__references", "snapshot__references"):
        pinned = Session.objects.annotate(pinned=F(path)).order_by().values_list("pinned", flat=True).distinct()
        needed.update(UUID(each["session_id"]) for listed in pinned for each in listed or ())
    return needed


def _lost_write(session: Session) -> str:
    """By the scorer's own rule, so that a task's page and its scores agree."""
    lost = failures([step_of(entry) for entry in journal.read(session)])[1]
    if not lost:
        return ""
    return f"Operation {lost[0].number} ({lost[0]}) answered {lost[0].status}, and was never made good."
