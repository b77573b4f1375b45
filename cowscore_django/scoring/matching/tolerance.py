"""Changes that nobody asked for: those that the task tolerates, and the rest, which are extra."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from cowscore_django.rows.net import identity
from cowscore_django.scoring.equivalences.origins import acting_user
from cowscore_django.scoring.inputs.goal import Allowance
from cowscore_django.scoring.inputs.outcome import Outcome, Row, Version, row_identity
from cowscore_django.scoring.matching.items import Item


class Tolerance:
    def __init__(self, outcome: Outcome, allow: Sequence[Allowance]) -> None:
        self.outcome = outcome
        self.free: set[Row] = set()
        self._allow = [
            (rule, None if rule.rows is None else {identity(row.table, row.key) for row in rule.rows}) for rule in allow
        ]
        self.loose: dict[Row, set[str]] = {}  # columns that may take any value
        if allow:
            self.follow(row for row in outcome.rows if row.action == "delete" and any(self._rules(row, "delete")))

    def column(self, row: Row, name: str) -> bool:
        """Whether this column of a row that existed may change."""
        if row in self.free or name in self.loose.get(row, ()):
            return True
        rules = self._rules(row, "update")
        return any(rule.columns is None or name in rule.columns or signed(row, row.image, name) for rule in rules)

    def covers(self, row: Row, version: Version) -> bool:
        if version.action == "update":
            return all(self.column(row, name) for name in version.changed)
        return row in self.free or any(self._rules(row, version.action))

    def follow(self, deleted: Iterable[Row]) -> None:
        """Tolerate what these deletes took along in the same operation, and whatever could not have outlived them."""
        queue = list(deleted)
        seen = set(queue)
        while queue:
            parent = queue.pop()
            gone = parent.versions[-1]
            for name, value in (gone.values | parent.key).items():
                for row, column in self._pointing.get((parent.layout.name, name, value), ()):
                    last = row.versions[-1]
                    if row.action == "update" and last.writers.get(column) is gone.step:
                        self.loose.setdefault(row, set()).add(column)
                    elif row.action == "delete" and row not in seen and _goes_with(row, column, parent):
                        self.free.add(row)
                        seen.add(row)
                        queue.append(row)

    @cached_property
    def _pointing(self) -> dict[tuple[str, str, str | None], list[tuple[Row, str]]]:
        index: dict[tuple[str, str, str | None], list[tuple[Row, str]]] = {}
        for row in self.outcome.rows:
            last, traits = row.versions[-1], row.layout.traits
            old = last.values if row.action == "delete" else last.changed
            generic = {name: traits.content_types.get(old.get(kind) or "") for name, kind in traits.generic.items()}
            for name, target in (row.layout.pointers | generic).items():
                if target and old.get(name):
                    index.setdefault((target[0], target[1], old[name]), []).append((row, name))
        return index

    def _rules(self, row: Row, action: str | None) -> Iterator[Allowance]:
        for rule, keys in self._allow:
            if rule.action == action and row.layout.name in rule.tables and (keys is None or row_identity(row) in keys):
                yield rule


def signed(row: Row, version: Version, name: str) -> bool:
    """Whether a changed column only records who made the change."""
    step = version.writers.get(name)
    return step is not None and version.values.get(name) == step.actor and acting_user(row, name, step)


def _goes_with(row: Row, column: str, parent: Row) -> bool:
    gone = parent.versions[-1]
    cascades = column in row.layout.traits.cascades and not parent.layout.soft_deleted(gone.values)
    return cascades or row.versions[-1].step is gone.step or _is_bare_link(row)


def _is_bare_link(row: Row) -> bool:
    return bool(row.layout.link) and all(name in row.layout.pointers for name in row.layout.link)


def unasked_items(outcome: Outcome, claimed: dict[Row, set[str]], tolerance: Tolerance) -> list[Item]:
    """An item for each row that was extra at some time. `claimed` has the actions that other items account for."""
    items = []
    for row in outcome.rows:
        actions = claimed.get(row, ())
        extra = [
            v.action is not None and v.action not in actions and not tolerance.covers(row, v) for v in row.versions
        ]
        if not any(extra):
            continue
        assert row.image.action
        item = Item("unasked", row.layout, row.image.action, row.key, [row])
        item.history = [(v.step.number, 0.0 if flag else None) for v, flag in zip(row.versions, extra, strict=True)]
        last = row.versions[-1]
        if extra[-1] and last.action == "update":
            item.marks = {name: 0.0 for name in last.changed if not tolerance.column(row, name)}
            item.blamed = {last.writers[name].number for name in item.marks}
        elif extra[-1]:
            steps = [last.step] if row.existed else [row.versions[0].step, *last.writers.values()]
            item.blamed = {step.number for step in steps}
        items.append(item)
    return items
