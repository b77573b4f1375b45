"""Read a session's journal whole."""

from dataclasses import dataclass, fields
from uuid import UUID

from cowscore_django.models import Change, Operation, Session
from cowscore_django.rows.changes import RowChange

_FIELDS = [field.name for field in fields(RowChange)]


@dataclass(frozen=True)
class Entry:
    operation: Operation
    changes: list[RowChange]


def read(session: Session) -> list[Entry]:
    """In order, rejected operations included. `session.tables` describes the tables that the changes name."""
    operations = Operation.objects.filter(session=session.pk, number__lte=session.operation_count)
    entries = {operation.pk: Entry(operation, []) for operation in operations}
    changes = Change.objects.filter(operation__in=operations).order_by("position")
    for operation_id, *values in changes.values_list("operation_id", *_FIELDS):
        entries[operation_id].changes.append(RowChange(*values))
    return list(entries.values())


def changes_of(setup_id: UUID | None) -> list[RowChange]:
    """A set-up's changes, in order. None without one."""
    if setup_id is None:
        return []
    changes = Change.objects.filter(operation__session=setup_id).order_by("operation__number", "position")
    return [RowChange(*values) for values in changes.values_list(*_FIELDS)]
