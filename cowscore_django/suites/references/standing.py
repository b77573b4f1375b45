"""Which sessions are a task's references."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from cowscore_django.models import Operation, Reference, Session, Task
from cowscore_django.protocols.failures import Failure, failures
from cowscore_django.suites.instances.names import is_same
from cowscore_django.suites.references.staleness import staleness

Status = Session.Status

# An errored session can still be a reference: it may have errored only because its task had nothing to check yet.
FINISHED = Q(status__in=(Status.FINISHED, Status.SCORED, Status.PROMOTED)) | Q(
    status=Status.ERRORED, operation_count__gt=0
)


@dataclass(frozen=True)
class Standing:
    """One reference of a task, and whether sessions are scored against it."""

    session: Session
    kind: str
    retired: bool
    flags: tuple[str, ...]  # a sentence for each of its failed requests
    unfit: str  # a sentence, if a failed request makes it unusable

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
    failed = _failures_by_session(sessions)

    found = []
    for session in sessions:
        row = rows.get(session.pk) or Reference(kind=Reference.Kind.RECORDED)
        own = failed.get(session.pk, [])
        flags = (row.failure,) if row.failure else tuple(f"Operation {failure}." for failure in own)
        unfit = row.failure or ("" if row.retired_at else _lost_write(own))
        found.append(Standing(session, row.kind, row.retired_at is not None, flags, unfit))
    return found


def alternatives(task: Task, frozen: Mapping[str, Any]) -> list[dict[str, str]]:
    """
    The references to pin to a session that opens now, as they are stored: the fields of the scorer's
    `PinnedReference`. Unfit ones are included, so that the score can say why they were not used. Those of another
    instance than the `frozen` one are not.
    """
    standings = [standing for standing in references_of(task) if is_same(standing.session.frozen_task, frozen)]
    if task.definition.get("expect") and not any(standing.used for standing in standings):
        # The expectations are enough to score by, and the command that ran a failed replay has reported it already.
        standings = [standing for standing in standings if standing.kind != Reference.Kind.REPLAYED]
    return [
        {
            "session_id": str(standing.session.pk),
            "stale": " ".join(staleness(standing.session, task)) if standing.used else "",
            "flag": standing.unfit,
        }
        for standing in standings
    ]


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


def _failures_by_session(sessions: list[Session]) -> dict[UUID, list[Failure]]:
    operations = Operation.objects.filter(session__in=sessions).defer("statements").order_by("session_id", "number")
    return {
        session_id: failures({operation.number: operation.as_exchange() for operation in own})
        for session_id, own in groupby(operations, lambda operation: operation.session_id)
    }


def _lost_write(failed: list[Failure]) -> str:
    return next((f"Operation {failure}, and was never made good." for failure in failed if failure.lost_write), "")
