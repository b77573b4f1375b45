"""Which earlier operations each operation cannot be promoted without."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from cowscore_django.host.foreign_keys import ForeignKeys, Target, as_uuid
from cowscore_django.host.names import row_name
from cowscore_django.host.soft_deletes import action_of, is_soft_delete, marked_deleted
from cowscore_django.promotion.keys import UniqueKey, declared_keys, indexed_keys
from cowscore_django.promotion.results import Need
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.net import Identity, identity
from cowscore_django.rows.tables import Table

Cause = tuple[int, str]  # an operation's number, and what it did: (1, "created tracker.Label (id=9)")


def dependencies(work: Work, last: int) -> dict[int, list[Need]]:
    """The direct needs of each operation that is left, up to number `last`. A promoted one is needed by none."""
    history = _History(work)
    found: dict[int, list[Need]] = {}
    for step in work.steps.values():
        if step.pending and step.number <= last:
            reasons: dict[int, str] = {}
            for number, reason in history.add(step):
                if number != step.number:
                    reasons.setdefault(number, reason)
            found[step.number] = [Need(step.number, number, reasons[number]) for number in sorted(reasons)]
    return found


def lacking(needs: dict[int, list[Need]], chosen: Collection[int]) -> list[Need]:
    """Each operation that the choice lacks, directly or through another, once."""
    seen, queue, missing = set(chosen), sorted(chosen), []
    for number in queue:
        for need in needs[number]:
            if need.needs not in seen:
                seen.add(need.needs)
                queue.append(need.needs)
                missing.append(need)
    return missing


class _History:
    """Takes the operations in order, and remembers which one wrote each row, or freed each unique value."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.foreign_keys = ForeignKeys()
        self.keys = {name: indexed_keys(table) + declared_keys(table) for name, table in work.tables.items()}
        self.referenced = {column.references for table in work.tables.values() for column in table.columns}
        self.writers: dict[Identity, Cause] = {}
        self.written: set[tuple[Identity, str]] = set()
        self.triggered: dict[tuple[Identity, str], list[int]] = defaultdict(list)
        self.made: dict[Target, Cause] = {}
        self.uuids: dict[str, Cause] = {}
        self.freed: dict[tuple[UniqueKey, tuple[str, ...]], Cause] = {}
        self.unlinked_by: dict[Target, list[Cause]] = defaultdict(list)
        self.files: dict[str, Cause] = {}

    def add(self, step: WorkStep) -> Iterator[Cause]:
        """Record an operation, and yield the operations that it depends on."""
        for change in step.changes:
            table = self.work.tables[change.table]
            name = row_name(table, change.key)
            old, new = change.context | change.key | change.before, change.context | change.key | change.after
            if self.work.is_compared(change):
                yield from self._same_row(step.number, change, name)
                yield from self._references(step.number, table, change, name, old, new)
                yield from self._unique_values(step.number, table, change, old, new)
            self._note_made(step.number, table, change, name, new)
        for effect in step.effects:
            if effect.kind == "file":
                if effect.key in self.files:
                    yield self.files[effect.key]
                self.files[effect.key] = step.number, "wrote the same file"

    def _same_row(self, number: int, change: RowChange, name: str) -> Iterator[Cause]:
        row = identity(change.table, change.key)
        columns = {(row, column) for column in change.after}
        if change.derived and change.action == "update" and self.written.isdisjoint(columns):
            # A trigger's counter is counted afresh on the real data, so sharing one ties no operations together.
            for column in change.after:
                self.triggered[row, column].append(number)
            return
        self.written |= columns
        if row in self.writers:
            yield self.writers[row]
        # A delete is compared in every column, so it needs the operations whose triggers changed any of them.
        soft = is_soft_delete(self.work.tables[change.table], change)
        for column in change.context | change.before if soft else change.before:
            yield from ((other, f"changed {name} through a trigger") for other in self.triggered.pop((row, column), ()))
        verb = {"insert": "created", "update": "also changed", "delete": "deleted"}[change.action]
        moved = identity(change.table, {column: change.after.get(column, text) for column, text in change.key.items()})
        self.writers[row] = self.writers[moved] = number, f"{verb} {name}"

    def _references(
        self, number: int, table: Table, change: RowChange, name: str, old: Values, new: Values
    ) -> Iterator[Cause]:
        for pointer in self.foreign_keys.pointers(table, new, change.after):
            if pointer.target in self.made:
                yield self.made[pointer.target]
        # A new row's UUID in any column counts as a reference to it, even without a foreign key.
        for text in change.after.values():
            if text and (uuid := as_uuid(text)) in self.uuids:
                yield self.uuids[uuid]
        given_up = old if action_of(table, change) == "delete" else change.before
        for pointer in self.foreign_keys.pointers(table, old, given_up):
            self.unlinked_by[pointer.target].append((number, f"removed the reference to it from {name}"))
        for target in self._targets(table, given_up):
            yield from self.unlinked_by.get(target, ())

    def _unique_values(self, number: int, table: Table, change: RowChange, old: Values, new: Values) -> Iterator[Cause]:
        for key in self.keys[table.name]:
            taken, given_up = key.value(new), key.value(old)
            takes = key.involves(change.after) and action_of(table, change) != "delete"
            if takes and taken is not None and (key, taken) in self.freed:
                yield self.freed[key, taken]
            if key.involves(change.before) and given_up is not None:
                self.freed[key, given_up] = number, f"freed its {' and '.join(key.columns)} in {table.label}"

    def _note_made(self, number: int, table: Table, change: RowChange, name: str, new: Values) -> None:
        restored = change.action == "update" and marked_deleted(table, change.before) and not marked_deleted(table, new)
        verb = "restored" if restored else "created" if change.action == "insert" else "changed the key of"
        for target in self._targets(table, new if restored else change.after):
            self.made[target] = number, f"{verb} {name}"
            if table.key == (target[1],) and table.column(target[1]).kind == "uuid":
                self.uuids.setdefault(target[2], self.made[target])

    def _targets(self, table: Table, values: Values) -> Iterator[Target]:
        """The values by which other rows can refer to this one."""
        for column, text in values.items():
            if text is not None and (table.key == (column,) or (table.name, column) in self.referenced):
                yield table.name, column, text
