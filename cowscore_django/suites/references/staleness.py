"""Whether the rows that a reference worked on are still as it found them."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db import DataError, ProgrammingError, connection, transaction

from cowscore_django import journal
from cowscore_django.context import outside
from cowscore_django.host import bookkeeping
from cowscore_django.host.foreign_keys import ForeignKeys
from cowscore_django.host.models import model_of
from cowscore_django.host.names import short_row_name
from cowscore_django.live import rows as live
from cowscore_django.live.drift import current_rows, drift, incidental_columns, lost_targets
from cowscore_django.models import Session, Task
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import NetRow, identity
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table
from cowscore_django.suites.entries import listed
from cowscore_django.suites.written import SessionChanges

_MOST_SENTENCES = 5
_WORDS = {"exists": "now exists", "gone": "has been deleted", "soft_deleted": "has been deleted"}


def staleness(reference: Session, task: Task | None = None) -> list[str]:
    """A sentence for each row that production has since changed or deleted. It names no value but the key."""
    task = task or reference.task
    unscored = bookkeeping.unscored() | Selectors(listed(task.definition.get("ignore")) if task else ())
    by_table: dict[str, list[NetRow]] = {}
    with outside():
        planted = journal.changes_of(reference.setup_id)
    of_setup = {identity(change.table, change.key) for change in planted}
    for row in (row for row in SessionChanges(reference).rows if identity(row.table, row.key) not in of_setup):
        table = reference.tables[row.table]
        if (
            table.key
            and not unscored.table(table)
            and (row.action != "update" or row.after.keys() - unscored.columns(table))
        ):
            by_table.setdefault(row.table, []).append(row)
    found: list[str] = []
    with outside():
        today = live.describe(list(by_table))
        for name, rows in by_table.items():
            try:
                with transaction.atomic(), connection.wrap_database_errors:
                    found += _changed_rows(today[name], rows, unscored)
                    found += _taken_unique_values(today[name], rows, unscored)
                    found += _lost_parents(today[name], by_table, unscored, reference.created_at, planted)
            except (KeyError, DataError, ProgrammingError):
                found.append(f"The table of {reference.tables[name].label} has been altered.")
    found = list(dict.fromkeys(found))
    more = len(found) - _MOST_SENTENCES
    return found[:_MOST_SENTENCES] + [f"There are {more} more."] * (more > 0)


def _changed_rows(table: Table, rows: list[NetRow], unscored: Selectors) -> Iterator[str]:
    """Every scored column counts, not only those that the reference wrote: the right answer may depend on any."""
    skipped = incidental_columns(table, unscored) | set(table.key)
    columns = [name for name in table.by_name if name not in skipped]
    for row, now in zip(rows, current_rows(table, rows), strict=True):
        if moved := drift(table, row, now, columns):
            fields = ", ".join(table.column(name).field or name for name in moved.columns)
            yield f"{short_row_name(table, row.key)} {_WORDS.get(moved.kind) or f'has changed: {fields}'}."


def _taken_unique_values(table: Table, rows: list[NetRow], unscored: Selectors) -> Iterator[str]:
    """New rows whose unique values a real row now has, such as a link that someone has since made."""
    if not (model := model_of(table)):
        return
    meta: Any = model._meta
    uniques = [(field.name,) for field in meta.local_fields if field.unique and not field.primary_key]
    uniques += [*meta.unique_together, *(constraint.fields for constraint in meta.total_unique_constraints)]
    for names in uniques:
        key = tuple(meta.get_field(name).column for name in names)
        if not unscored.columns(table).isdisjoint(key):
            continue
        freed = {tuple(map((row.context | row.before).get, key)) for row in rows if row.action != "insert"}
        taken = {tuple(map(row.after.get, key)) for row in rows if row.action == "insert"}
        if any(live.find(table, key, list(taken - freed))):
            yield f"A row of {table.label} with the same {' and '.join(names)} as a new one now exists."


def _lost_parents(
    table: Table, by_table: dict[str, list[NetRow]], unscored: Selectors, since: datetime, planted: list[RowChange]
) -> Iterator[str]:
    """Real rows that the reference pointed a foreign key at, and that are now deleted."""
    keys, ignored = ForeignKeys(), unscored.columns(table)
    targets = {
        pointer.target
        for row in by_table[table.name]
        for pointer in keys.pointers(table, row.context | row.after, row.after.keys() - ignored)
    }
    # Rows that the reference wrote itself are left to `_changed_rows`.
    for name, column in {target[:2] for target in targets}:
        targets -= {(name, column, (row.after | row.key).get(column)) for row in by_table.get(name, ())}
        targets -= {(name, column, change.after.get(column)) for change in planted if change.table == name}
    lost = lost_targets(targets, since)
    parents = live.describe(list({name for name, _, _ in lost}))
    for name, column, text in lost:
        if not unscored.table(parents[name]):
            yield f"{short_row_name(parents[name], {column: text})} has been deleted."
