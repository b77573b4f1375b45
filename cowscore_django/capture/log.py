"""Read the temporary table that the capture trigger writes to."""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from cowscore_django.capture import catalog
from cowscore_django.conf import config
from cowscore_django.database import execute, queries, results
from cowscore_django.driver import Driver, psycopg
from cowscore_django.errors import Unsupported
from cowscore_django.host.secrets import random_keys, secret_columns
from cowscore_django.limits import too_large
from cowscore_django.redaction import Masker
from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.tables import Table
from cowscore_django.rows.values import split_row

_SQL = queries(__file__)
_LONGEST_CONTEXT = 4096
# Or each write would read all of pg_class and pg_trigger. A scan that is forbidden looks costly enough to compile.
_BY_KEY = "SET LOCAL enable_seqscan = off; SET LOCAL jit = off"

# For a held connection, which runs these after every operation that may have written.
SET_UP = ";\n".join(
    [
        _SQL["create"],
        _SQL["share"],
        _SQL["counter"],
        f"PREPARE cowscore_start AS {_SQL['start']}",
        f"PREPARE cowscore_entries AS {_SQL['entries']}",
        f"PREPARE cowscore_shapes AS {catalog.SHAPES.replace('$1::oid[]', _SQL['written'])}",
        f"PREPARE cowscore_unseen AS {_SQL['unseen']}",
    ]
)


@dataclass(frozen=True, slots=True)
class CapturedRow:
    """A row before and after one change, as the trigger logged it. Secrets are not masked."""

    table: Table
    depth: int
    old: Values | None
    new: Values | None
    size: int  # of what changed, in characters

    def whole(self, origin: str = "") -> RowChange:
        old, new = self.old or {}, self.new or {}
        image = old or new
        key = {name: image[name] for name in self.table.key or image}
        if not (old and new):
            return RowChange(self.table.name, "delete" if old else "insert", key, old, new, {}, self.depth > 1, origin)
        after = {name: value for name, value in new.items() if old[name] != value}
        before = {name: old[name] for name in after}
        context = {name: value for name, value in new.items() if name not in after}
        return RowChange(self.table.name, "update", key, before, after, context, self.depth > 1, origin)

    def for_journal(self, origin: str, masker: Masker) -> RowChange:
        """Keeps a secret only where a rebuild needs it, and teaches the masker those that went by."""
        change, secret = self.whole(origin), secret_columns(self.table)
        secret |= random_keys(self.table, filter(None, (self.old, self.new)))
        masker.learn(image.get(name) for image in (self.old, self.new) if image for name in secret)
        for name, value in list(change.context.items()):
            if name in secret or len(value or "") > _LONGEST_CONTEXT:
                del change.context[name]
        if change.action == "delete":
            for name in secret.difference(change.key):
                change.before.pop(name, None)
        for name in config().transient.columns(self.table).intersection(change.after).difference(change.key):
            if (value := change.after[name]) is not None and self.table.column(name).kind == "text":
                change.after[name] = masker.prose(value)  # never written back, and request logs copy credentials
        return change


@dataclass(frozen=True, slots=True)
class _Entry:
    row: CapturedRow
    oid: int
    statement: object  # the same for all that one statement did, through triggers too
    at_commit: bool  # the work of a deferred trigger
    old: int | None  # hashes of the two images
    new: int | None


class Log:
    """The entries since `mark`, on any connection that is in a transaction."""

    def __init__(self, driver: Driver, mark: int) -> None:
        self.driver = driver
        self.mark = mark

    @classmethod
    def start(cls, driver: Driver) -> "Log":
        if execute(driver, "SELECT to_regclass('pg_temp.cowscore_log')").fetchone() == (None,):
            execute(driver, f"{_SQL['create']} ON COMMIT DROP; {_SQL['share']}")
        [(mark, *_)] = execute(driver, _SQL["start"], [2**60])
        return cls(driver, mark)

    def stop(self) -> None:
        execute(self.driver, "SET LOCAL cowscore.capture = ''")

    def read(self, wanted: Collection[tuple[str, str]] = ()) -> list[CapturedRow]:
        """A long value that an update left alone is left out, unless its table and column are `wanted`."""
        rows = self._next_rows()
        return [entry.row for entry in _in_true_order(list(self._entries(rows, {}, wanted)))]

    def read_all_written(self, may_lock_tables: bool, own_settings: str) -> list[CapturedRow]:
        """
        As `read`, in one round trip after SET_UP, and raises if anything was written that is not among them.

        `own_settings` is SQL that sets aside the host's time-out and search path. It is undone afterwards.
        """
        begin = f"SAVEPOINT cowscore_read; {own_settings}; {_BY_KEY}"
        end = "ROLLBACK TO cowscore_read; RELEASE cowscore_read"
        reads = (
            f"EXECUTE cowscore_unseen; EXECUTE cowscore_entries({self.mark:d}); EXECUTE cowscore_shapes({self.mark:d})"
        )
        unseen, rows, shapes = results(execute(self.driver, f"{begin}; {reads}; {end}"))
        _refuse_unseen(unseen, may_lock_tables)
        if not rows:
            return []
        needs_queries = _is_partial(rows) or not catalog.knows(shapes)
        if needs_queries:
            execute(self.driver, begin)
        try:
            entries = list(self._entries(rows, catalog.from_shapes(self.driver, shapes), (), config().limits.megabytes))
        finally:
            if needs_queries:
                with suppress(psycopg.Error):  # the transaction is lost, and the first error says why
                    execute(self.driver, end)
        return _redirected_as_direct(_in_true_order(entries))

    def _next_rows(self) -> list[tuple[Any, ...]]:
        return execute(self.driver, _SQL["entries"], [self.mark]).fetchall()

    def _entries(
        self,
        rows: list[tuple[Any, ...]],
        relations: dict[int, catalog.Relation],
        wanted: Collection[tuple[str, str]],
        megabytes: float = math.inf,
    ) -> Iterator[_Entry]:
        """Go through the log a batch at a time, so that memory follows what changed and not the size of the rows."""
        heard: dict[int, str] = {}
        kept = 0
        while rows:
            if unknown := {row[1] for row in rows} - relations.keys():
                relations |= catalog.by_oid(self.driver, unknown)
            for _, oid, via, depth, sent, at_commit, _, *images in rows:
                # A table that became a partition has two triggers, its own and its root's: listen to one.
                if heard.setdefault(oid, via) == via:
                    row = _parsed(self.driver, relations[oid], depth, images, wanted)
                    kept += row.size
                    yield _Entry(row, oid, sent, bool(at_commit), *(text and hash(text) for text in images))
            if kept > megabytes * 2**20:
                raise too_large()
            self.mark = rows[-1][0]
            rows = self._next_rows() if _is_partial(rows) else []


def _is_partial(rows: list[tuple[Any, ...]]) -> bool:
    return bool(rows[-1][6])


def _parsed(
    driver: Driver, relation: catalog.Relation, depth: int, images: list[Any], wanted: Collection[tuple[str, str]]
) -> CapturedRow:
    table = relation.table
    old, new = (text and dict(zip(relation.order, split_row(text), strict=True)) for text in images)
    if relation.virtual:  # triggers see these as NULL
        for image, text in zip((old, new), images, strict=True):
            if image:
                image |= catalog.virtual_values(driver, relation, text)
    if not (old and new):
        return CapturedRow(table, depth, old, new, len(images[0] or images[1]))
    size = 0
    for name, value in list(new.items()):
        if value != old[name]:
            size += len(value or "") + len(old[name] or "")
        elif (
            len(value or "") > _LONGEST_CONTEXT and name not in (table.key or new) and (table.name, name) not in wanted
        ):
            del old[name], new[name]
    return CapturedRow(table, depth, old, new, size)


def _refuse_unseen(unseen: list[tuple[Any, ...]], may_lock_tables: bool) -> None:
    for exclusive, table in unseen:
        if not exclusive:
            raise Unsupported(
                f"The operation wrote to {table}, where changes are not captured, so it was undone. "
                "`manage.py migrate` adds the trigger to the host's tables; `cowscore doctor` says what is missing."
            )
        if not may_lock_tables:
            raise Unsupported(f"The operation truncated or altered {table}, which a session cannot hold.")


def _in_true_order(entries: list[_Entry]) -> list[_Entry]:
    """
    Sort the log into the order in which the rows really changed.

    A statement writes all its rows first, and then fires their AFTER triggers row by row. Say it updates A and B, and
    the host's trigger for A updates B again: that second change of B is logged before the statement's own. The
    statement's entry is recognised because its new image is the trigger's old one, and is moved ahead of it.
    """
    if all(entry.row.depth == 1 for entry in entries):
        return entries
    nested: dict[tuple[Any, ...], tuple[int, int]] = {}
    places = []
    for index, entry in enumerate(entries):
        depth = entry.row.depth
        place, deeper = nested.pop((entry.oid, entry.statement, entry.new), (index, 0))
        places.append((place if deeper > depth else index, depth))
        if depth > 1 and entry.old is not None:
            nested.setdefault((entry.oid, entry.statement, entry.old), places[-1])
    return [entry for _, entry in sorted(zip(places, entries, strict=True), key=lambda pair: pair[0])]


def _redirected_as_direct(entries: list[_Entry]) -> list[CapturedRow]:
    """
    A trigger may do something else in a statement's place: turn a delete into an update, or write the table behind a
    view. The statement itself then leaves no entry, so nothing would fire that trigger in a rebuild. Its changes count
    as the statement's own.
    """
    shallowest: dict[object, int] = {}
    for entry in entries:
        depth = 1 if entry.at_commit else entry.row.depth
        shallowest[entry.statement] = min(depth, shallowest.get(entry.statement, depth))
    return [
        replace(entry.row, depth=1) if 1 < entry.row.depth == shallowest[entry.statement] else entry.row
        for entry in entries
    ]
