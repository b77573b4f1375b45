"""Write a session's net into the current transaction. A rebuild and a promotion are both this."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

import psycopg

from cowscore_django.apply.reconcile import Reconciler, own_part
from cowscore_django.apply.writes import write
from cowscore_django.capture import catalog
from cowscore_django.capture.log import Log
from cowscore_django.database import Driver, execute
from cowscore_django.errors import Conflict
from cowscore_django.host.names import row_name
from cowscore_django.redaction import MASK, is_secret_name
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table

_Row = TypeVar("_Row", NetRow, RowChange)
_NOTHING = Selectors()
_ROUNDS = 4
_GONE = "it no longer exists"


class _Refused(Exception):
    """The data would not take a write. Other errors (a lock, the connection) are not about the data, and pass."""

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
    `history` is only read when the net alone will not do. A row that `optional` covers is skipped if it no longer fits.
    Leaves constraints immediate, and returns how many subtransactions it used.
    """
    wanted = list(rows)
    if not wanted:
        return 0
    relations = catalog.relations(driver, {row.table for row in wanted})
    for row in wanted:
        _check_schema(row, relations)
    job = _Job(driver, relations, optional)
    try:
        job.by_net(wanted)
    except _Refused:
        job.by_history(wanted, list(history()))
    return job.savepoints


def without(rows: Iterable[_Row], tables: Mapping[str, Table], selectors: Selectors) -> list[_Row]:
    """Less the selected tables, and less updates to the selected columns. A new row keeps all its columns."""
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


class _Job:
    def __init__(self, driver: Driver, relations: Mapping[str, catalog.Relation], optional: Selectors) -> None:
        self.driver, self.relations, self.optional = driver, dict(relations), optional
        self.tables = {name: relation.table for name, relation in relations.items()}
        self.savepoints = 0

    def by_net(self, wanted: list[NetRow]) -> None:
        own = [own_part(row) for row in wanted if not row.derived]
        triggers = own != wanted or any(relation.triggered for relation in self.relations.values())
        with self._attempt("SET CONSTRAINTS ALL DEFERRED", "SET CONSTRAINTS ALL IMMEDIATE"):
            log = Log.start(self.driver) if triggers else None
            self._write(own)
            if log:
                self._reconcile(log, Reconciler(self.relations, wanted), last_resort=False)

    def by_history(self, wanted: list[NetRow], history: list[RowChange]) -> None:
        """Two unique values swapped, or a trigger that counts updates: only the steps themselves lead there."""
        self.relations |= catalog.relations(self.driver, {change.table for change in history} - self.relations.keys())
        self.tables |= {name: relation.table for name, relation in self.relations.items()}
        steps = [
            NetRow(change.table, change.action, change.key, {}, change.after or _same_key(change))
            for change in history
            if not change.derived and self._fits(change)
        ]
        late: set[str] = set()  # optional tables whose deferred constraints fail: their rows go in last, if they can
        while True:
            try:
                with self._attempt("SET CONSTRAINTS ALL DEFERRED", "SET CONSTRAINTS ALL IMMEDIATE"):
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
        corrected: set[object] = set()
        if last_resort:
            reconciler.observe(log.read())
            self._pay(reconciler.gap().owed)
        if any(relation.triggered for relation in self.relations.values()):
            self._fire_deferred_triggers()
        for _ in range(_ROUNDS):
            reconciler.observe(log.read())
            self.tables = reconciler.tables | self.tables
            gap = reconciler.gap()
            if gap.miscounted and not last_resort:
                raise _Refused("triggers must fire once for each step")
            # A trigger may have overwritten what the session wrote later. One that keeps doing so has the last word.
            fixes = gap.corrections + [row for row in gap.owed if row.action == "update" and row.after]
            fixes = [row for row in fixes if self._worth_trying(row, corrected)]
            if not fixes:
                break
            try:
                with self._attempt():
                    write(self.driver, self.tables, fixes)
            except _Refused:  # an audit table that forbids edits, say
                if not last_resort:
                    raise
                break
        log.stop()

    def _fire_deferred_triggers(self) -> None:
        # It fails while a row refers to one that only a correction will bring; the check at the end decides.
        with suppress(_Refused), self._attempt("", "SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED"):
            pass

    def _worth_trying(self, row: NetRow, tried: set[object]) -> bool:
        relation = self.relations.get(row.table)
        if row.action != "update" or not (relation and relation.rewritten):
            return True
        mark = (row.table, frozenset(row.key.items()))
        return mark not in tried and not tried.add(mark)  # type: ignore[func-returns-value]

    def _pay(self, owed: list[NetRow]) -> None:
        for row, why in self._write_what_fits(owed):
            if not self._is_optional(row):
                raise Conflict(f"{row_name(self.tables[row.table], row.key)} clashes with the real data: {why}.")

    def _is_optional(self, row: NetRow) -> bool:
        return self.optional.covers(self.tables[row.table], RowChange(row.table, row.action, row.key, {}, row.after))

    def _write(self, rows: Sequence[NetRow]) -> None:
        if not all(self._is_optional(row) for row in write(self.driver, self.tables, rows)):
            raise _Refused(_GONE)

    def _write_what_fits(self, rows: Sequence[NetRow], in_order: bool = False) -> list[tuple[NetRow, str]]:
        """Returns the rest, with reasons. It halves what fails, since a savepoint for each row would fill the cache."""
        if not rows:
            return []
        try:
            with self._attempt():
                batches = ([row] for row in rows) if in_order else [rows]
                return [(row, _GONE) for batch in batches for row in write(self.driver, self.tables, batch)]
        except _Refused as refusal:
            if len(rows) == 1:
                return [(rows[0], str(refusal))]
        half = len(rows) // 2
        return self._write_what_fits(rows[:half], in_order) + self._write_what_fits(rows[half:], in_order)

    @contextmanager
    def _attempt(self, first: str = "", last: str = "") -> Iterator[None]:
        execute(self.driver, f"SAVEPOINT cowscore_apply; {first}")
        try:
            try:
                yield
                execute(self.driver, f"{last}; RELEASE cowscore_apply")
            except psycopg.Error as error:
                if (error.sqlstate or "")[:2] not in ("22", "23", "27", "42", "44", "P0"):
                    raise
                raise _Refused(_explain(error), error.diag.table_name or "") from error
        except (_Refused, Conflict):
            execute(self.driver, "ROLLBACK TO cowscore_apply; RELEASE cowscore_apply")
            raise
        self.savepoints += 1


def _same_key(change: RowChange) -> dict[str, str | None]:
    """A save that changed nothing still fires triggers."""
    return dict(change.key) if change.action == "update" else {}


def _explain(error: psycopg.Error) -> str:
    message = error.diag.message_primary or type(error).__name__
    key = re.match(r"Key \((.*?)\)=\((.*)\) (.*?)\.?$", error.diag.message_detail or "", re.DOTALL)
    if key is None:  # any other detail quotes the whole row
        return message
    secret = any(is_secret_name(name) for name in re.findall(r"\w+", key[1]))
    return f"({key[1]})=({MASK if secret else key[2][:200]}) {key[3]} ({message})"
