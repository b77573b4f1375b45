"""Write a session's net, or else replay its history, and correct what the host's triggers did differently."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from cowscore_django.apply.reconcile import Reconciler, own_part
from cowscore_django.apply.writes import write
from cowscore_django.capture import catalog
from cowscore_django.capture.log import Log
from cowscore_django.database import execute
from cowscore_django.driver import Driver, psycopg
from cowscore_django.errors import Conflict
from cowscore_django.host.names import row_name
from cowscore_django.redaction import MASK, is_secret_name
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table

_Row = TypeVar("_Row", NetRow, RowChange)
_NOTHING = Selectors()
_MOST_CORRECTION_ROUNDS = 4
_GONE = "it no longer exists"
# SQLSTATE classes: bad value, constraint, triggered change, access rule, check option, and PL/pgSQL's RAISE.
_DATA_ERRORS = ("22", "23", "27", "42", "44", "P0")


class _Refused(Exception):
    """A constraint or a trigger refused a write. Errors that are not about the data (locks, say) are not wrapped."""

    def __init__(self, why: str, table: str = "") -> None:
        super().__init__(why)
        self.table = table


def apply(
    driver: Driver,
    rows: Iterable[NetRow],
    history: Callable[[], Iterable[RowChange]],
    *,
    optional: Selectors = _NOTHING,
) -> int:
    """
    Write the rows of a net. If that fails, replay `history`: the same work, one change at a time.

    A row that `optional` covers is skipped if it no longer fits. Any other such row raises Conflict.
    Leaves constraints immediate, and returns how many subtransactions it used.
    """
    wanted = list(rows)
    if not wanted:
        return 0
    relations = catalog.relations(driver, {row.table for row in wanted})
    for row in wanted:
        _check_schema(row, relations)
    writer = _NetWriter(driver, relations, optional)
    try:
        writer.by_net(wanted)
    except _Refused:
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


class _NetWriter:
    def __init__(self, driver: Driver, relations: Mapping[str, catalog.Relation], optional: Selectors) -> None:
        self.driver, self.relations, self.optional = driver, dict(relations), optional
        self.tables = {name: relation.table for name, relation in relations.items()}
        self.savepoints = 0

    def by_net(self, wanted: list[NetRow]) -> None:
        """Write the final values in bulk, and let the host's triggers add their part. Raises _Refused."""
        own = [own_part(row) for row in wanted if not row.derived]
        triggers = own != wanted or any(relation.triggered for relation in self.relations.values())
        with self._savepoint("SET CONSTRAINTS ALL DEFERRED", "SET CONSTRAINTS ALL IMMEDIATE"):
            log = Log.start(self.driver) if triggers else None
            self._write(own)
            if log:
                self._reconcile(log, Reconciler(self.relations, wanted), last_resort=False)

    def by_history(self, wanted: list[NetRow], history: list[RowChange]) -> None:
        """
        Replay the changes in journal order, skipping those that no longer fit, and then check the end state.

        This is needed when two rows swapped a unique value, or when a trigger counts updates.
        """
        self.relations |= catalog.relations(self.driver, {change.table for change in history} - self.relations.keys())
        self.tables |= {name: relation.table for name, relation in self.relations.items()}
        steps = [
            NetRow(change.table, change.action, change.key, {}, change.after or _same_key(change))
            for change in history
            if not change.derived and self._fits(change)
        ]
        # If a deferred constraint fails on a table whose rows may be skipped (`self.optional`), the replay starts again
        # without that table. Its rows are written at the end, as far as they fit.
        late: set[str] = set()
        while True:
            try:
                with self._savepoint("SET CONSTRAINTS ALL DEFERRED", "SET CONSTRAINTS ALL IMMEDIATE"):
                    log = Log.start(self.driver)
                    reconciler = Reconciler(self.relations, [row for row in wanted if row.table not in late])
                    skipped = self._write_what_fits([row for row in steps if row.table not in late], in_order=True)
                    reconciler.unsure = {row.table for row, _ in skipped}
                    self._reconcile(log, reconciler, last_resort=True)
                break
            except _Refused as refusal:
                names = {name for name, table in self.tables.items() if table.relname == refusal.table} - late
                if not any(self.optional.table(self.tables[name]) for name in names):
                    label = self.tables[min(names)].label if names else refusal.table
                    raise Conflict(
                        f"The session's changes no longer fit the real data. {label}: {refusal}"
                    ) from refusal
                late |= names
        self._write_what_fits([row for row in wanted if row.table in late])

    def _fits(self, change: RowChange) -> bool:
        table = self.tables.get(change.table)
        return table is not None and table.by_name.keys() >= change.after.keys() | change.key.keys()

    def _reconcile(self, log: Log, reconciler: Reconciler, last_resort: bool) -> None:
        """
        Compare what was written with the journal, and write corrections until the two agree.

        A correction can fire triggers too, hence the rounds. Unless this is the `last_resort`, it raises _Refused to
        make the caller replay the history instead.
        """
        corrected: set[object] = set()
        if last_resort:
            reconciler.observe(log.read())
            self._write_missing(reconciler.gap().missing)
        if any(relation.triggered for relation in self.relations.values()):
            self._fire_deferred_triggers()
        for _ in range(_MOST_CORRECTION_ROUNDS):
            reconciler.observe(log.read())
            self.tables = reconciler.tables | self.tables
            gap = reconciler.gap()
            if gap.miscounted and not last_resort:
                raise _Refused("triggers must fire once for each step")
            # A trigger may have overwritten a value that the session wrote, so write that value again.
            fixes = gap.corrections + [row for row in gap.missing if row.action == "update" and row.after]
            fixes = [row for row in fixes if self._first_try(row, corrected)]
            if not fixes:
                break
            try:
                with self._savepoint():
                    write(self.driver, self.tables, fixes)
            except _Refused:  # an audit table that forbids edits, say
                if not last_resort:
                    raise
                break
        log.stop()

    def _fire_deferred_triggers(self) -> None:
        # This fails if a row refers to one that a correction has yet to insert. Constraints are checked again at the
        # end, so the failure can be ignored here.
        with suppress(_Refused), self._savepoint("", "SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED"):
            pass

    def _first_try(self, row: NetRow, tried: set[object]) -> bool:
        """A row that a BEFORE UPDATE trigger can rewrite is corrected only once. After that, the trigger wins."""
        relation = self.relations.get(row.table)
        if row.action != "update" or not (relation and relation.rewritten):
            return True
        mark = (row.table, frozenset(row.key.items()))
        first = mark not in tried
        tried.add(mark)
        return first

    def _write_missing(self, missing: list[NetRow]) -> None:
        for row, why in self._write_what_fits(missing):
            if not self._is_optional(row):
                raise Conflict(f"{row_name(self.tables[row.table], row.key)} clashes with the real data: {why}.")

    def _is_optional(self, row: NetRow) -> bool:
        return self.optional.covers(self.tables[row.table], RowChange(row.table, row.action, row.key, {}, row.after))

    def _write(self, rows: Sequence[NetRow]) -> None:
        if not all(self._is_optional(row) for row in write(self.driver, self.tables, rows)):
            raise _Refused(_GONE)

    def _write_what_fits(self, rows: Sequence[NetRow], in_order: bool = False) -> list[tuple[NetRow, str]]:
        """
        Write the rows that the database accepts, and return the others, each with the reason.

        A batch that fails is bisected. A savepoint for each row would overflow PostgreSQL's cache of subtransactions.
        """
        if not rows:
            return []
        try:
            with self._savepoint():
                batches = ([row] for row in rows) if in_order else [rows]
                return [(row, _GONE) for batch in batches for row in write(self.driver, self.tables, batch)]
        except _Refused as refusal:
            if len(rows) == 1:
                return [(rows[0], str(refusal))]
        half = len(rows) // 2
        return self._write_what_fits(rows[:half], in_order) + self._write_what_fits(rows[half:], in_order)

    @contextmanager
    def _savepoint(self, first: str = "", last: str = "") -> Iterator[None]:
        """Run the block between the SQL in `first` and `last`. If the data refuses it, roll back and raise _Refused."""
        execute(self.driver, f"SAVEPOINT cowscore_apply; {first}")
        try:
            try:
                yield
                execute(self.driver, f"{last}; RELEASE cowscore_apply")
            except psycopg.Error as error:
                if (error.sqlstate or "")[:2] not in _DATA_ERRORS:
                    raise
                raise _Refused(_explain(error), error.diag.table_name or "") from error
        except (_Refused, Conflict):
            execute(self.driver, "ROLLBACK TO cowscore_apply; RELEASE cowscore_apply")
            raise
        self.savepoints += 1


def _same_key(change: RowChange) -> dict[str, str | None]:
    """Replay a save that changed nothing by setting the key to itself, so that it still fires triggers."""
    return dict(change.key) if change.action == "update" else {}


def _explain(error: psycopg.Error) -> str:
    message = error.diag.message_primary or type(error).__name__
    key = re.match(r"Key \((.*?)\)=\((.*)\) (.*?)\.?$", error.diag.message_detail or "", re.DOTALL)
    if key is None:  # any other detail quotes the whole row
        return message
    secret = any(is_secret_name(name) for name in re.findall(r"\w+", key[1]))
    return f"({key[1]})=({MASK if secret else key[2][:200]}) {key[3]} ({message})"
