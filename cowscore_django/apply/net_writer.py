"""Write a net or a history, and correct what the host's triggers did differently."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from cowscore_django.apply.reconcile import Reconciler, own_part
from cowscore_django.apply.writes import exists, write
from cowscore_django.capture import catalog
from cowscore_django.capture.log import Log
from cowscore_django.database import execute
from cowscore_django.driver import Driver, psycopg
from cowscore_django.errors import Conflict
from cowscore_django.host.names import row_name
from cowscore_django.redaction import MASK, is_secret_name
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import Identity, NetRow, identity
from cowscore_django.rows.selectors import Selectors

_MOST_CORRECTION_ROUNDS = 4
_GONE = "it no longer exists"
HIDDEN = "is gone, or row-level security hides it outside the request that changed it"
# SQLSTATE classes: a rule's limits, bad value, constraint, triggered change, access rule, check option, and RAISE.
_DATA_ERRORS = ("0A", "22", "23", "27", "42", "44", "P0")


class DataRefused(Exception):
    """A constraint or a trigger refused a write. Errors that are not about the data (locks, say) are not wrapped."""

    def __init__(self, why: str, table: str = "") -> None:
        super().__init__(why)
        self.table = table


class NetWriter:
    def __init__(
        self,
        driver: Driver,
        relations: Mapping[str, catalog.Relation],
        optional: Selectors,
        spare: Collection[Identity],
    ) -> None:
        self.driver, self.relations, self.optional, self.spare = driver, dict(relations), optional, spare
        self.hiding = catalog.hiding_rows(driver, relations.values())
        self.columns: set[tuple[str, str]] = set()  # those that the net writes, with their tables
        self.tables = {name: relation.table for name, relation in relations.items()}
        self.savepoints = 0

    def by_net(self, wanted: list[NetRow]) -> None:
        """Write the final values in bulk, and let the host's triggers add their part. Raises DataRefused."""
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
        # If a deferred constraint fails on a table that has rows which may be skipped, the replay starts again without
        # those rows. They are written at the end, as far as they fit.
        late: set[str] = set()

        def may_skip(row: NetRow) -> bool:
            return self.optional.table(self.tables[row.table]) or identity(row.table, row.key) in self.spare

        def is_late(row: NetRow) -> bool:
            return row.table in late and may_skip(row)

        while True:
            try:
                with self._savepoint("SET CONSTRAINTS ALL DEFERRED", "SET CONSTRAINTS ALL IMMEDIATE"):
                    log = Log.start(self.driver)
                    reconciler = Reconciler(self.relations, [row for row in wanted if not is_late(row)])
                    skipped = self._write_what_fits([row for row in steps if not is_late(row)], in_order=True)
                    reconciler.unsure = {row.table for row, _ in skipped}
                    self._reconcile(log, reconciler, last_resort=True)
                break
            except DataRefused as refusal:
                names = {name for name, table in self.tables.items() if table.relname == refusal.table} - late
                if not any(row.table in names and may_skip(row) for row in (*wanted, *steps)):
                    label = self.tables[min(names)].label if names else refusal.table
                    raise Conflict(
                        f"The session's changes no longer fit the real data. {label}: {refusal}"
                    ) from refusal
                late |= names
        self._write_what_fits([row for row in wanted if is_late(row)])

    def _fits(self, change: RowChange) -> bool:
        table = self.tables.get(change.table)
        return table is not None and table.by_name.keys() >= change.after.keys() | change.key.keys()

    def _reconcile(self, log: Log, reconciler: Reconciler, last_resort: bool) -> None:
        """
        Compare what was written with the journal, and write corrections until the two agree.

        A correction can fire triggers too, hence the rounds. Unless this is the `last_resort`, it raises DataRefused to
        make the caller replay the history instead.
        """
        corrected: set[object] = set()
        if last_resort:
            reconciler.observe(log.read(self.columns))
            self._write_missing(reconciler.gap().missing)
        if any(relation.triggered for relation in self.relations.values()):
            self._fire_deferred_triggers()
        if last_resort:
            self._write_unexplained(log, reconciler)
        for number in range(_MOST_CORRECTION_ROUNDS):
            reconciler.observe(log.read(self.columns))
            self.tables = reconciler.tables | self.tables
            gap = reconciler.gap()
            if gap.miscounted and not last_resort:
                raise DataRefused("triggers must fire once for each step")
            # A trigger may have overwritten a value that the session wrote, so write that value again.
            fixes = gap.corrections + [row for row in gap.missing if row.action == "update" and row.after]
            fixes = [row for row in fixes if self._first_try(row, corrected)]
            if not fixes:
                break
            # A trigger's log grows with the session. Where no trigger can answer its rows, they go in last, and are not
            # read back.
            quiet = not any(row.table not in self.relations or self.relations[row.table].triggered for row in fixes)
            first = (
                [row for row in fixes if row.action != "insert"] if quiet and number < 2 and not last_resort else fixes
            )
            try:
                with self._savepoint():
                    if not first:
                        log.stop()
                    write(self.driver, self.tables, first or fixes)
            except DataRefused:  # an audit table that forbids edits, say
                if not last_resort:
                    raise
                break
            if not first:
                break
        reconciler.observe(log.read(self.columns))
        self._require_done(reconciler, last_resort)
        log.stop()

    def _write_unexplained(self, log: Log, reconciler: Reconciler) -> None:
        reconciler.observe(log.read(self.columns))
        rows, doubtful = ([row for row in part if not self._is_optional(row)] for part in reconciler.unexplained())
        # An AFTER trigger that no longer fires is right not to. A BEFORE trigger may have stood in for a statement.
        if doubtful and any(catalog.is_intercepted(self.driver, self.tables[name]) for name in self.relations):
            why = "a trigger changed it in the session, and does not now that production has changed related rows"
            raise self._conflict(doubtful[0], why)
        self._write_missing(rows)
        reconciler.observe(log.read(self.columns))
        for row in (row for row in rows if not reconciler.found_as_before(row)):
            raise self._conflict(row, "a trigger changed it in the session, and production has changed it too")

    def _require_done(self, reconciler: Reconciler, last_resort: bool) -> None:
        """A trigger or a rule can cancel an insert or a delete without an error, or do something else in its place."""
        for row in reconciler.gap().missing:
            table = self.tables[row.table]
            if row.action == "update" or not table.key or self._is_optional(row):
                continue
            if exists(self.driver, table, row) == (row.action == "delete"):
                why = f"a trigger or a rule now stops its {row.action}, which it let pass in the session"
                raise self._conflict(row, why) if last_resort else DataRefused(why)

    def _conflict(self, row: NetRow, why: str) -> Conflict:
        return Conflict(f"{row_name(self.tables[row.table], row.key)} clashes with the real data: {why}.")

    def _fire_deferred_triggers(self) -> None:
        # This fails if a row refers to one that a correction has yet to insert. Constraints are checked again at the
        # end, so the failure can be ignored here.
        with suppress(DataRefused), self._savepoint("", "SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED"):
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
                raise self._conflict(row, why)

    def _is_optional(self, row: NetRow) -> bool:
        if identity(row.table, row.key) in self.spare:
            return True
        return self.optional.covers(self.tables[row.table], RowChange(row.table, row.action, row.key, {}, row.after))

    def _write(self, rows: Sequence[NetRow]) -> None:
        if not all(self._is_optional(row) for row in write(self.driver, self.tables, rows, self.hiding)):
            raise DataRefused(_GONE)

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
                missing = [row for batch in batches for row in write(self.driver, self.tables, batch, self.hiding)]
                return [(row, f"it {HIDDEN}" if row.table in self.hiding else _GONE) for row in missing]
        except DataRefused as refusal:
            if len(rows) == 1:
                return [(rows[0], str(refusal))]
        half = len(rows) // 2
        return self._write_what_fits(rows[:half], in_order) + self._write_what_fits(rows[half:], in_order)

    @contextmanager
    def _savepoint(self, first: str = "", last: str = "") -> Iterator[None]:
        """Run the block between the SQL in `first` and `last`. If the data refuses it, undo it and raise."""
        execute(self.driver, f"SAVEPOINT cowscore_apply; {first}")
        try:
            try:
                yield
                execute(self.driver, f"{last}; RELEASE cowscore_apply")
            except psycopg.Error as error:
                if (error.sqlstate or "")[:2] not in _DATA_ERRORS:
                    raise
                raise DataRefused(_explain(error), error.diag.table_name or "") from error
        except (DataRefused, Conflict):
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
