"""Read a session's journal whole."""

import json
from dataclasses import dataclass
from uuid import UUID

from django.db import connection

from cowscore_django.database import queries
from cowscore_django.models import Operation, Session
from cowscore_django.rows.changes import RowChange

_SQL = queries(__file__)


@dataclass(frozen=True)
class Entry:
    operation: Operation
    changes: list[RowChange]


def read(session: Session) -> list[Entry]:
    """In order, rejected operations included. `session.tables` describes the tables that the changes name."""
    operations = list(Operation.objects.filter(session=session.pk, number__lte=session.operation_count))
    changes = _changes(session.pk)
    return [Entry(operation, changes.get(operation.number, [])) for operation in operations]


def changes_of(setup_id: UUID | None) -> list[RowChange]:
    """A set-up's changes, in order. None without one."""
    return [change for changes in _changes(setup_id).values() for change in changes] if setup_id else []


def _changes(session_id: UUID) -> dict[int, list[RowChange]]:
    """By operation number, in order."""
    with connection.cursor() as cursor:
        cursor.execute(_SQL["changes"], [session_id])
        return {number: [RowChange(*row) for row in json.loads(text)] for number, text in cursor.fetchall()}
