"""Compose changes into their net: at most one insert, update or delete for each row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from cowscore_django.rows.changes import Action, RowChange, Values

Identity = tuple[str, frozenset[tuple[str, str | None]]]


def identity(table: str, key: Values) -> Identity:
    return table, frozenset(key.items())


@dataclass(eq=False, slots=True)
class NetRow:
    """
    Columns compose one by one: `before` is a column's value ahead of the first change to it, `after` its value behind
    the last. What production wrote to other columns in between is therefore no part of the net.
    """

    table: str
    action: Action
    key: Values  # in the real data; for an insert, the key that the row ended up with
    before: Values
    after: Values
    context: Values = field(default_factory=dict)
    derived: bool = False  # the insert or delete was a host trigger's
    direct: list[str] = field(default_factory=list)  # columns updated by a statement rather than by a host trigger
    updates: int = 0
    recreated: bool = False  # an update that was really a delete and an insert
    gone: bool = False  # created and deleted again

    @property
    def void(self) -> bool:
        return self.gone or (self.action == "update" and not self.after)

    @property
    def final_key(self) -> Values:
        return {name: self.after.get(name, value) for name, value in self.key.items()}


class Net:
    """Iterates over the rows that differ from the real data, in the order in which they were first written."""

    def __init__(self, changes: Iterable[RowChange] = (), rows: Iterable[NetRow] = ()) -> None:
        self._rows: dict[NetRow, None] = {}
        # Lists, because a table without a key can hold equal rows.
        self._live: dict[Identity, list[NetRow]] = {}
        self._deleted: dict[Identity, list[NetRow]] = {}
        for row in rows:
            self._file(row)
        for change in changes:
            self.add(change)

    def __iter__(self) -> Iterator[NetRow]:
        return (row for row in self._rows if not row.void)

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def add(self, change: RowChange) -> NetRow:
        """Fold one change in. Returns its row, the same object for every change to that row; it may now be void."""
        known = (self._deleted if change.action == "insert" else self._live).get(identity(change.table, change.key))
        row = known.pop() if known else None
        if change.action == "insert":
            row = _insert(row, change)
        else:
            row = row or NetRow(change.table, "update", dict(change.key), {}, {})
            (_update if change.action == "update" else _delete)(row, change)
        self._file(row)
        return row

    def _file(self, row: NetRow) -> None:
        if row.gone:
            del self._rows[row]
            return
        self._rows[row] = None
        shelf = self._deleted if row.action == "delete" else self._live
        shelf.setdefault(identity(row.table, row.final_key), []).append(row)


def _insert(row: NetRow | None, change: RowChange) -> NetRow:
    if row is None:
        return NetRow(change.table, "insert", dict(change.key), {}, dict(change.after), derived=change.derived)
    old = row.before
    row.action, row.derived, row.recreated = "update", False, True
    row.after = {name: value for name, value in change.after.items() if name not in old or old[name] != value}
    row.before = {name: old[name] for name in row.after if name in old}
    row.context = {name: value for name, value in change.after.items() if name not in row.after}
    row.direct = [] if change.derived else list(row.after)
    return row


def _update(row: NetRow, change: RowChange) -> None:
    row.updates += 1
    if row.action == "insert":
        row.after.update(change.after)
        row.key = row.final_key
        return
    row.context.update(change.context)
    for name, value in change.after.items():
        if name not in row.after:
            row.before[name] = change.before.get(name)
        row.after[name] = value
        if name in row.before and row.before[name] == value:
            row.context[name] = row.after.pop(name)
            del row.before[name]
        if not change.derived and name not in row.direct:
            row.direct.append(name)
    for name in row.after:
        row.context.pop(name, None)


def _delete(row: NetRow, change: RowChange) -> None:
    if row.action == "insert":
        row.gone = True
        return
    row.action, row.derived = "delete", change.derived
    row.before, row.after, row.context, row.direct = change.before | row.before, {}, {}, []
