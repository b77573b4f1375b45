"""Which of a reference's rows production has dealt with itself, so that an agent had nothing to do there."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import DataError, ProgrammingError, connection, transaction
from django.utils import timezone

from cowscore_django import journal
from cowscore_django.host.soft_deletes import marked_deleted
from cowscore_django.host.stored_values import same_to_host
from cowscore_django.live import rows as live
from cowscore_django.models import Session
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import identity
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.inputs.names import key_text
from cowscore_django.scoring.inputs.outcome import Outcome, Row, row_identity
from cowscore_django.scoring.matching.tolerance import only_records_actor

_FINISHED_IN = "SELECT xmin::text::bigint FROM cowscore_snapshot WHERE session_id = %s"
_PROMPT = timedelta(minutes=1)  # scored within this, a row that is gone was very likely gone at finishing


@dataclass
class Met:
    """Each row is a table and a `key_text`."""

    rows: list[tuple[str, str]] = field(default_factory=list)
    late: list[tuple[str, str]] = field(default_factory=list)  # of those, the ones written since the session finished


def met_by_production(session: Session, reference: Outcome) -> Met:
    by_table: dict[str, list[Row]] = defaultdict(list)
    # Where a set-up has written, the real data is not what the session started from.
    planted = journal.changes_of(session.setup_id)
    touched, written = {identity(change.table, change.key) for change in planted}, {change.table for change in planted}
    for row in (row for row in reference.rows if row.action and row.layout.table.key):
        is_real = (
            row_identity(row) not in touched if row.existed else row.layout.link and row.layout.name not in written
        )
        by_table[row.layout.name] += [row] if is_real else []
    met = Met()
    try:
        with transaction.atomic(), connection.wrap_database_errors, connection.cursor() as cursor:
            cursor.execute(_FINISHED_IN, [session.pk])
            [finished_in] = cursor.fetchone() or [None]
            overdue = timezone.now() - (session.finished_at or timezone.now()) > _PROMPT
            for name, table in live.describe(list(by_table)).items():
                for existed in (True, False):
                    rows = [row for row in by_table[name] if row.existed == existed]
                    _look(met, reference, table, rows, finished_in, overdue)
    except (KeyError, DataError, ProgrammingError):  # the table has been altered
        return Met()
    return met


def _look(met: Met, reference: Outcome, table: Table, rows: list[Row], finished_in: int | None, overdue: bool) -> None:
    if not rows:
        return
    layout = rows[0].layout
    ends = [name for name in layout.link if name in layout.pointers and all(r.image.values.get(name) for r in rows)]
    columns = list(table.key) if rows[0].existed else ends
    wanted = [[(row.image.values | row.key)[name] for name in columns] for row in rows]
    if not columns:
        return
    recent = live.find(table, columns, wanted, written_after=finished_in) if finished_in else [[] for _ in rows]
    for row, found, written in zip(rows, live.find(table, columns, wanted), recent, strict=True):
        alive = [values for values in found if not marked_deleted(table, values)]
        if row.existed and not alive:
            done = not marked_deleted(table, row.image.values | row.image.changed) or row.action == "delete"
        else:
            done = row.action != "delete" and any(_has_its_values(reference, row, values) for values in alive)
        if done:
            met.rows.append((table.name, key_text(row.key)))
            met.late += [met.rows[-1]] if written or (overdue and not found) else []


def _has_its_values(reference: Outcome, row: Row, now: Values) -> bool:
    """Apart from who did it and when. An equal number is no proof: a count may be back where it was."""
    image, table = row.image, row.layout.table
    return all(
        same_to_host(table, name, image.values[name], now[name])
        or (now[name] and (reference.clock.is_now(image.values[name]) or only_records_actor(row, image, name)))
        for name in (image.changed if row.existed else row.layout.link)
    ) and not any(_is_count(row, name) for name in image.changed)


def _is_count(row: Row, name: str) -> bool:
    column, writer = row.layout.table.column(name), row.writer(row.image, name)
    is_number = column.kind in ("int", "decimal", "float") and not column.references
    return is_number and name not in row.layout.categories and not (writer and writer.mentions_field(name))
