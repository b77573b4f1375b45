"""
What expectations ask for, as items. Lookups are answered only at finishing, so one that holds is taken to have held
since the last write to what it reads.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cowscore_django.rows.net import Identity, identity
from cowscore_django.scoring.inputs.goal import Check, Expectation, RowKey, Subject
from cowscore_django.scoring.inputs.outcome import Outcome, Row
from cowscore_django.scoring.matching.items import Item, mean
from cowscore_django.scoring.matching.quotas import share
from cowscore_django.scoring.matching.tolerance import Tolerance, signed


@dataclass
class Reckoning:
    """One expectation, and how it fared."""

    expectation: Expectation
    items: list[Item] = field(default_factory=list)
    surplus: list[Item] = field(default_factory=list)  # rows that fit, beyond its maximum

    @property
    def met(self) -> bool:
        return not self.surplus and all(item.state in ("matched", None) for item in self.items)


@dataclass(frozen=True)
class Disorder:
    expectation: str
    after: str
    operation: int


class Reckoner:
    def __init__(self, outcome: Outcome, expectations: Sequence[Expectation], tolerance: Tolerance) -> None:
        self.outcome, self.tolerance = outcome, tolerance
        self.claimed: dict[Row, set[str]] = {}
        self._open: dict[Row, set[str]] = {}  # the columns that some expectation lets change
        for expectation in expectations:
            for subject in expectation.subjects if expectation.action == "update" else ():
                names = {*expectation.may_change, *(name for check in subject.checks for name in check.columns)}
                for row in self._find(subject.rows):
                    self._open.setdefault(row, set()).update(names)
        self.reckonings = [Reckoning(expectation) for expectation in expectations]
        for action in ("delete", "update"):  # deletes first: they may clear columns in rows that are updated
            for reckoning in self.reckonings:
                if reckoning.expectation.action == action:
                    self._existing(reckoning)
        self._creates([reckoning for reckoning in self.reckonings if reckoning.expectation.action == "insert"])

    def disorders(self) -> list[Disorder]:
        """Each `after` that was broken: its first row was done before the other's last."""
        done = {
            reckoning.expectation.name: [max(item.helped) for item in reckoning.items if item.state and item.helped]
            for reckoning in self.reckonings
        }
        return [
            Disorder(expectation.name, earlier, min(done[expectation.name]))
            for expectation in (reckoning.expectation for reckoning in self.reckonings)
            for earlier in expectation.after
            if done[expectation.name] and min(done[expectation.name]) < max(done.get(earlier, ()), default=0)
        ]

    def _existing(self, reckoning: Reckoning) -> None:
        expectation = reckoning.expectation
        pairs = [(self._item(expectation, subject), subject) for subject in expectation.subjects]
        pairs.sort(key=lambda pair: (pair[0].state == "missing", -(pair[0].similarity or 0), pair[0].operation or 0))
        low = len(pairs) if expectation.minimum is None else expectation.minimum
        for index, (item, subject) in enumerate(pairs):
            if expectation.maximum is None or index < expectation.maximum:
                item.role = "required" if index < low else "optional"
                self._accept(reckoning, item, subject)
            elif item.state == "matched" and item.operation:
                reckoning.surplus.append(item)
        reckoning.items += [self._absent(expectation) for _ in range(low - len(pairs))]
        if expectation.action == "delete":
            self.tolerance.follow(row for item in reckoning.items for row in item.rows if row.action == "delete")

    def _creates(self, reckonings: list[Reckoning]) -> None:
        subjects: dict[Identity, dict[int, Subject]] = {}
        for index, reckoning in enumerate(reckonings):
            for subject in reckoning.expectation.subjects:
                if any(row.action == "insert" for row in self._find(subject.rows)):
                    root = subject.rows[-1]  # the same for a model and for its parents
                    subjects.setdefault(identity(root.table, root.key), {})[index] = subject
        fits = {
            key: tuple(index for index, subject in candidates.items() if all(check.ok for check in subject.checks))
            for key, candidates in subjects.items()
        }
        limits = [
            (1 if e.minimum is None else e.minimum, len(subjects) if e.maximum is None else e.maximum)
            for e in (reckoning.expectation for reckoning in reckonings)
        ]
        chosen = share(fits, limits)

        def take(key: Identity, index: int) -> None:
            item = self._item(reckonings[index].expectation, subjects[key][index])
            item.role = "required" if len(reckonings[index].items) < limits[index][0] else "optional"
            self._accept(reckonings[index], item, subjects[key][index])

        for key in subjects:
            if key in chosen:
                take(key, chosen[key])
        near = [
            (mean([float(check.ok) for check in subject.checks]), key, index)
            for key, candidates in subjects.items()
            for index, subject in candidates.items()
            if key not in chosen and any(check.ok for check in subject.checks)
        ]
        for _, key, index in sorted(near, key=lambda candidate: -candidate[0]):
            if key not in chosen and len(reckonings[index].items) < limits[index][0]:
                chosen[key] = index
                take(key, index)
        for key in subjects.keys() - chosen.keys():
            for index in fits[key][:1]:
                reckonings[index].surplus.append(self._item(reckonings[index].expectation, subjects[key][index]))
        for reckoning, (low, _) in zip(reckonings, limits, strict=True):
            reckoning.items += [self._absent(reckoning.expectation) for _ in range(low - len(reckoning.items))]

    def _accept(self, reckoning: Reckoning, item: Item, subject: Subject) -> None:
        reckoning.items.append(item)
        for row in item.rows:
            self.claimed.setdefault(row, set()).add(item.action)
            self.tolerance.loose.setdefault(row, set()).update(reckoning.expectation.may_change)
        for row in self._find(link for check in subject.checks for link in check.links):
            self.claimed.setdefault(row, set()).update(("insert", "update", "delete"))
        self.tolerance.free.update(self._find(subject.free))

    def _absent(self, expectation: Expectation) -> Item:
        layout = self.outcome.layouts.of_model(expectation.table, expectation.model)
        return Item("required", layout, expectation.action, expectation=expectation)

    def _item(self, expectation: Expectation, subject: Subject) -> Item:
        item, rows = self._absent(expectation), self._find(subject.rows)
        item.key, item.rows, item.checks, item.name = subject.rows[0].key, rows, subject.checks, subject.name
        writes = [(check, self._writes(check, rows)) for check in subject.checks]
        linked = {n for check in subject.checks for row in self._find(check.links) for n in _numbers(row)}
        moments = {0, *linked, *(n for row in rows for n in _numbers(row))}
        ahead = {row: {version.step.number: version for version in row.versions} for row in rows}
        current, held_before = {}, 0
        for number in sorted(moments):
            current.update({row: versions[number] for row, versions in ahead.items() if number in versions})
            actions = {version.action for version in current.values()}
            held = [_holds(check, numbers, number) for check, numbers in writes]
            stray = {
                name: version.writers[name].number
                for row, version in current.items()
                for name in version.changed
                if name not in self._open.get(row, ()) and not self.tolerance.column(row, name)
                if not signed(row, version, name)
            }
            present = expectation.action in actions
            if expectation.action == "update":
                begun = present or all(held) or any(n <= number for n in linked)
                present = begun and "delete" not in actions
            appeared = item.similarity is None and expectation.action != "update"
            if present and number and (appeared or sum(held) > held_before):
                item.helped.add(number)
            item.history.append((number, mean([*map(float, held), *(0.0 for _ in stray)]) if present else None))
            item.marks, item.blamed = (dict.fromkeys(stray, 0.0), set(stray.values())) if present else ({}, set())
            held_before = sum(held)
        if item.state == "wrong":
            born = [min(item.helped)] if expectation.action == "insert" else []
            item.blamed.update(max(numbers or born) for check, numbers in writes if not check.ok and (numbers or born))
        item.blame_loss()
        return item

    def _writes(self, check: Check, rows: list[Row]) -> list[int]:
        """The operations whose lasting writes the lookup reads."""
        numbers = [row.versions[-1].step.number for row in self._find(check.links) if row.action]
        for row in rows:
            last = row.versions[-1]
            names = [name for name in check.columns if name in (last.changed if row.existed else last.values)]
            numbers += [step.number for name in names if (step := row.writer(last, name))]
        return numbers

    def _find(self, keys: Iterable[RowKey]) -> list[Row]:
        return [row for key in keys if (row := self.outcome.find(key.table, key.key))]


def _numbers(row: Row) -> list[int]:
    return [version.step.number for version in row.versions]


def _holds(check: Check, writes: list[int], number: int) -> bool:
    if check.ok:
        return check.ok_before or number >= max(writes, default=0)
    return check.ok_before and number < min(writes, default=0)
