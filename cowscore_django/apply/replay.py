"""Write a session's net, or else replay its history."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from cowscore_django.apply.net_writer import DataRefused, NetWriter
from cowscore_django.capture import catalog
from cowscore_django.driver import Driver
from cowscore_django.errors import Conflict
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import Identity, NetRow
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table

_Row = TypeVar("_Row", NetRow, RowChange)
_NOTHING = Selectors()


def apply(
    driver: Driver,
    rows: Iterable[NetRow],
    history: Callable[[], Iterable[RowChange]],
    *,
    optional: Selectors = _NOTHING,
    spare: Collection[Identity] = (),
) -> int:
    """
    Write the rows of a net. If that fails, replay `history`: the same work, one change at a time.

    A row that `optional` covers, or that is among the `spare` ones, is skipped if it no longer fits. Any other
    such row raises Conflict. Leaves constraints immediate, and returns how many subtransactions it used.
    """
    wanted = list(rows)
    if not wanted:
        return 0
    relations = catalog.relations(driver, {row.table for row in wanted})
    for row in wanted:
        _check_schema(row, relations)
    writer = NetWriter(driver, relations, optional, spare)
    writer.columns = {(row.table, name) for row in wanted for name in row.after}
    try:
        writer.by_net(wanted)
    except DataRefused:
        writer.by_history(wanted, list(history()))
    return writer.savepoints


def without(rows: Iterable[_Row], tables: Mapping[str, Table], selectors: Selectors) -> list[_Row]:
    """Drop the rows of selected tables, and updates to selected columns. A new row keeps all its columns."""
    if not selectors:
        return list(rows)
    columns = {name: selectors.columns(table) for name, table in tables.items()}
    whole = {name for name, table in tables.items() if selectors.table(table)}
    kept = []
    for row in rows:
        if row.table in whole:
            continue
        if row.action == "update" and (out := columns.get(row.table)) and not out.isdisjoint(row.after):
            before, after = ({n: v for n, v in side.items() if n not in out} for side in (row.before, row.after))
            kept += [replace(row, before=before, after=after)] if after else []
        else:
            kept.append(row)
    return kept


def _check_schema(row: NetRow, relations: Mapping[str, catalog.Relation]) -> None:
    if row.table not in relations:
        raise Conflict(f"The schema has changed: the session wrote to the table {row.table}, which no longer exists.")
    table = relations[row.table].table
    if gone := (row.after.keys() | row.key.keys()) - table.by_name.keys():
        raise Conflict(f"The schema has changed: {table.label} no longer has the column {min(gone)}.")
