"""Read the temporary table that the capture trigger writes to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from cowscore_django.capture import catalog
from cowscore_django.conf import config
from cowscore_django.database import execute, queries, results
from cowscore_django.driver import Driver
from cowscore_django.errors import Unsupported
from cowscore_django.host.secrets import secret_columns
from cowscore_django.redaction import Masker
from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.tables import Table
from cowscore_django.rows.values import split_row

_SQL = queries(__file__)
_LONGEST_CONTEXT = 4096

# For a held connection, which runs these after every operation that may have written.
SET_UP = ";\n".join(
    [
        _SQL["create"],
        _SQL["share"],
        f"PREPARE cowscore_start AS {_SQL['start']}",
        f"PREPARE cowscore_entries AS {_SQL['entries']}",
        f"PREPARE cowscore_shapes AS {catalog.SHAPES.replace('$1::oid[]', _SQL['written'])}",
        f"PREPARE cowscore_unseen AS {_SQL['unseen']}",
    ]
)


@dataclass(frozen=True, slots=True)
class CapturedRow:
    """A whole row before and after one change, as the trigger logged it. Secrets are not masked."""

    table: Table
    depth: int
    old: Values | None
    new: Values | None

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


class Log:
    """The entries since `mark`, on any connection that is in a transaction."""

    def __init__(self, driver: Driver, mark: int) -> None:
        self.driver = driver
        self.mark = mark

    @classmethod
    def start(cls, driver: Driver) -> "Log":
        if execute(driver, "SELECT to_regclass('pg_temp.cowscore_log')").fetchone() == (None,):
            execute(driver, f"{_SQL['create']} ON COMMIT DROP; {_SQL['share']}")
        [(mark, _)] = execute(driver, _SQL["start"], [2**60])
        return cls(driver, mark)

    def stop(self) -> None:
        execute(self.driver, "SET LOCAL cowscore.capture = ''")

    def read(self) -> list[CapturedRow]:
        rows = execute(self.driver, _SQL["entries"], [self.mark]).fetchall()
        return self._entries(rows, catalog.by_oid(self.driver, {row[1] for row in rows})) if rows else []

    def read_all_written(self, may_lock_tables: bool) -> list[CapturedRow]:
        """As `read`, in one round trip after SET_UP, and raises if anything was written that is not among them."""
        mark = int(self.mark)
        cursor = execute(
            self.driver, f"EXECUTE cowscore_unseen; EXECUTE cowscore_entries({mark}); EXECUTE cowscore_shapes({mark})"
        )
        unseen, rows, shapes = results(cursor)
        for exclusive, table in unseen:
            if not exclusive:
                raise Unsupported(
                    f"The operation wrote to {table}, where changes are not captured, so it was undone. "
                    "`manage.py migrate` adds the trigger to the host's tables; `cowscore doctor` says what is missing."
                )
            if not may_lock_tables:
                raise Unsupported(f"The operation truncated or altered {table}, which a session cannot hold.")
        return self._entries(rows, catalog.from_shapes(self.driver, shapes)) if rows else []

    def _entries(self, rows: list[tuple[Any, ...]], relations: dict[int, catalog.Relation]) -> list[CapturedRow]:
        self.mark = rows[-1][0]
        # A table that became a partition has two triggers, its own and its root's: listen to one.
        heard: dict[int, str] = {}
        entries = []
        for _, oid, via, depth, _, *images in _in_true_order(rows):
            if heard.setdefault(oid, via) == via:
                order = relations[oid].order
                old, new = (text and dict(zip(order, split_row(text), strict=True)) for text in images)
                entries.append(CapturedRow(relations[oid].table, depth, old, new))
        return entries


def _in_true_order(rows: list[tuple[Any, ...]]) -> Iterable[tuple[Any, ...]]:
    """
    Sort the log into the order in which the rows really changed.

    A statement writes all its rows first, and then fires their AFTER triggers row by row. Say it updates A and B, and
    the host's trigger for A updates B again: that second change of B is logged before the statement's own. The
    statement's entry is recognised because its new image is the trigger's old one, and is moved ahead of it.
    """
    if all(row[3] == 1 for row in rows):
        return rows
    nested: dict[tuple[Any, ...], tuple[int, int]] = {}
    places = []
    for index, (_, oid, _, depth, sent, old, new) in enumerate(rows):
        place, deeper = nested.pop((oid, sent, new), (index, 0))
        places.append((place if deeper > depth else index, depth))
        if depth > 1 and old is not None:
            nested.setdefault((oid, sent, old), places[-1])
    return (row for _, row in sorted(zip(places, rows, strict=True), key=lambda pair: pair[0]))
