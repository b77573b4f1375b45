"""
Turn a task's expectations into items.

Lookups are evaluated only once, when the session finishes. To credit the right operation, a lookup that holds is taken
to have held since the last write to the columns or links that it reads.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cowscore_django.equality.documents import Path, is_within
from cowscore_django.rows.net import Identity, identity
from cowscore_django.scoring.inputs.goal import Check, Expectation, MailExpectation, RowKey, Subject
from cowscore_django.scoring.inputs.outcome import Outcome, Row, Version
from cowscore_django.scoring.matching import check_history
from cowscore_django.scoring.matching.items import Item, mean
from cowscore_django.scoring.matching.mail import MailResult
from cowscore_django.scoring.matching.quotas import share
from cowscore_django.scoring.matching.tolerance import Tolerance, only_records_actor
from cowscore_django.scoring.values.differences import similarity_by_rule


@dataclass
class ExpectationResult:
    """One expectation, with an item for each row that it asks for."""

    expectation: Expectation
    items: list[Item] = field(default_factory=list)
    surplus: list[Item] = field(default_factory=list)  # rows that fit it, but exceed its `count`

    @property
    def met(self) -> bool:
        return not self.surplus and all(item.state in ("matched", None) for item in self.items)


@dataclass(frozen=True)
class OrderViolation:
    """`operation` worked on `expectation` before the expectation named in its `after` was done."""

    expectation: str
    after: str
    operation: int


class ExpectationMatcher:
    def __init__(self, outcome: Outcome, expectations: Sequence[Expectation], tolerance: Tolerance) -> None:
        self.outcome, self.tolerance = outcome, tolerance
        self.claimed: dict[Row, set[str]] = {}  # the actions on each row that an expectation accounts for
        # The columns that some expectation lets change, each with its JSON keys that may. The empty path is all of it.
        self._may_change: dict[Row, dict[str, set[Path]]] = {}
        for expectation in expectations:
            for subject in expectation.subjects if expectation.action == "update" else ():
                named = [(name, check.keys.get(name, [()])) for check in subject.checks for name in check.columns]
                named += [(name, [()]) for name in expectation.may_change]
                for row in self._find(subject.rows):
                    for name, paths in named:
                        self._may_change.setdefault(row, {}).setdefault(name, set()).update(paths)
        self.results = [ExpectationResult(expectation) for expectation in expectations]
        for action in ("delete", "update"):  # deletes first: they may clear columns in rows that are updated
            for result in self.results:
                if result.expectation.action == action:
                    self._match_existing(result)
        self._match_creates([result for result in self.results if result.expectation.action == "insert"])

    def order_violations(self, emails: Sequence[MailResult]) -> list[OrderViolation]:
        """An `after` is broken if the expectation's first row was done before the earlier one's last row."""
        every: list[Expectation | MailExpectation] = [
            *(result.expectation for result in self.results),
            *(result.expectation for result in emails),
        ]
        if not any(expectation.after for expectation in every):
            return []
        done = {
            result.expectation.name: [self._done_at(item) for item in result.items if item.state and item.helped]
            for result in self.results
        } | {result.expectation.name: result.operations for result in emails}
        return [
            OrderViolation(expectation.name, earlier, min(done[expectation.name]))
            for expectation in every
            for earlier in expectation.after
            if done[expectation.name] and min(done[expectation.name]) < max(done.get(earlier, ()), default=0)
        ]

    def _done_at(self, item: Item) -> int:
        """The operation that finished a row. One that only mended a typo afterwards does not count."""
        numbers = [min(item.helped)]
        for check in (check for check in item.checks if check.ok):
            numbers += self._link_writes(check) + check_history.settled_at(check, item.rows)
        return min(max(item.helped), max(numbers))

    def _match_existing(self, result: ExpectationResult) -> None:
        """For an update or a delete: the rows that fit best are the ones that count towards its `count`."""
        expectation = result.expectation
        pairs = [(self._item(expectation, subject), subject) for subject in expectation.subjects]
        pairs.sort(key=lambda pair: (pair[0].state == "missing", -(pair[0].similarity or 0), pair[0].operation or 0))
        low = len(pairs) if expectation.minimum is None else expectation.minimum
        for index, (item, subject) in enumerate(pairs):
            if expectation.maximum is None or index < expectation.maximum:
                item.role = "required" if index < low else "optional"
                self._accept(result, item, subject)
            elif item.state == "matched" and item.operation:
                result.surplus.append(item)
        result.items += [self._missing_item(expectation) for _ in range(low - len(pairs))]
        if expectation.action == "delete":
            self.tolerance.follow(row for item in result.items for row in item.rows if row.action == "delete")

    def _match_creates(self, results: list[ExpectationResult]) -> None:
        """
        Assign each new row to at most one `create` expectation, and add the items to `results`.

        Rows that satisfy all of an expectation's lookups are assigned first. An expectation that is still below its
        minimum then takes the rows that satisfy the largest share, which count as wrong rather than extra. Any
        shortfall after that is missing. A row that fits but exceeds the maximum goes into `surplus`.
        """
        subjects: dict[Identity, dict[int, Subject]] = {}
        for index, result in enumerate(results):
            for subject in result.expectation.subjects:
                if subject.repointed or any(row.action == "insert" for row in self._find(subject.rows)):
                    # With multi-table inheritance, the topmost parent's row identifies the object.
                    root = subject.rows[-1]
                    subjects.setdefault(identity(root.table, root.key), {})[index] = subject
        fits = {
            key: tuple(index for index, subject in candidates.items() if all(check.ok for check in subject.checks))
            for key, candidates in subjects.items()
        }
        limits = [
            (1 if e.minimum is None else e.minimum, len(subjects) if e.maximum is None else e.maximum)
            for e in (result.expectation for result in results)
        ]
        chosen = share(fits, limits)

        def take(key: Identity, index: int) -> None:
            item = self._item(results[index].expectation, subjects[key][index])
            item.role = "required" if len(results[index].items) < limits[index][0] else "optional"
            self._accept(results[index], item, subjects[key][index])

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
            if key not in chosen and len(results[index].items) < limits[index][0]:
                chosen[key] = index
                take(key, index)
        for key in subjects.keys() - chosen.keys():
            for index in fits[key][:1]:
                results[index].surplus.append(self._item(results[index].expectation, subjects[key][index]))
        for result, (low, _) in zip(results, limits, strict=True):
            result.items += [self._missing_item(result.expectation) for _ in range(low - len(result.items))]

    def _accept(self, result: ExpectationResult, item: Item, subject: Subject) -> None:
        result.items.append(item)
        for row in item.rows:
            self.claimed.setdefault(row, set()).update([item.action, *["update"] * subject.repointed])
            self.tolerance.loose.setdefault(row, set()).update(result.expectation.may_change)
        for row in self._find(link for check in subject.checks for link in check.links):
            self.claimed.setdefault(row, set()).update(("insert", "update", "delete"))
        self.tolerance.free.update(self._find(subject.free))

    def _missing_item(self, expectation: Expectation) -> Item:
        layout = self.outcome.layouts.of_model(expectation.table, expectation.model)
        return Item("required", layout, expectation.action, expectation=expectation)

    def _item(self, expectation: Expectation, subject: Subject) -> Item:
        """
        Score one row against an expectation after each operation that touched it, and note which operations helped and
        which are to blame.

        The similarity is the share of lookups that hold. A "stray" column, which changed although it had to stay as it
        was, counts as one more lookup that fails: two lookups that hold and one stray column give 2/3. The similarity
        is None while the expected insert, update or delete has not happened.
        """
        item, rows = self._missing_item(expectation), self._find(subject.rows)
        item.key, item.rows, item.checks, item.name = subject.rows[0].key, rows, subject.checks, subject.name
        writes = [(check, self._link_writes(check) + check_history.last_writes(check, rows)) for check in item.checks]
        linked = {n for check in subject.checks for row in self._find(check.links) for n in _numbers(row)}
        moments = {0, *linked, *(n for row in rows for n in _numbers(row))}
        versions_at = {row: {version.step.number: version for version in row.versions} for row in rows}
        current, held_before = {}, 0
        for number in sorted(moments):
            current.update({row: versions[number] for row, versions in versions_at.items() if number in versions})
            actions = {version.action for version in current.values()}
            held = [_holds(check, numbers, number) for check, numbers in writes]
            stray = {
                name: strays
                for row, version in current.items()
                for name in version.changed
                if not (subject.repointed and name in row.layout.link and name in row.layout.pointers)
                if (strays := self._strays(row, version, name))
            }
            present = ("update" if subject.repointed else expectation.action) in actions
            if expectation.action == "update":
                begun = present or all(held) or any(n <= number for n in linked)
                present = begun and "delete" not in actions
            appeared = item.similarity is None and expectation.action != "update"
            if present and number and (appeared or sum(held) > held_before):
                item.helped.add(number)
            item.history.append((number, mean([*map(float, held), *(0.0 for _ in stray)]) if present else None))
            item.column_scores = dict.fromkeys(stray, 0.0) if present else {}
            item.blamed = {writer for strays in stray.values() for writer in strays.values()} if present else set()
            item.difference_paths = {name: list(min(strays)) for name, strays in stray.items() if min(strays)}
            held_before = sum(held)
        if item.state == "wrong":
            born = [min(item.helped)] if expectation.action == "insert" else []
            for check, numbers in writes:
                if not check.ok and (numbers or born):
                    first, *later = check_history.gone_astray(check, rows) or [max(numbers or born)]
                    item.blamed.add(first)
                    item.helped.update(later)
        item.blame_loss()
        return item

    def _strays(self, row: Row, version: Version, name: str) -> dict[Path, int]:
        """
        The parts of a changed column that had to stay as they were, each with the operation that changed it. The empty
        path is the whole column. A comparator may say that the new value equals the old.
        """
        allowed = self._may_change.get(row, {}).get(name, set())
        if () in allowed or self.tolerance.column(row, name) or only_records_actor(row, version, name):
            return {}
        old, new = version.changed[name], version.values.get(name)
        if name in row.layout.comparators and similarity_by_rule(row.layout, name, old, new) == 1:
            return {}
        if not allowed:
            return {(): version.writers[name].number}
        writers = check_history.key_writers(row, name, version)
        return {path: number for path, number in writers.items() if not is_within(path, allowed)}

    def _link_writes(self, check: Check) -> list[int]:
        return [row.versions[-1].step.number for row in self._find(check.links) if row.action]

    def _find(self, keys: Iterable[RowKey]) -> list[Row]:
        return [row for key in keys if (row := self.outcome.find(key.table, key.key))]


def _numbers(row: Row) -> list[int]:
    return [version.step.number for version in row.versions]


def _holds(check: Check, writes: list[int], number: int) -> bool:
    """Whether the lookup held after operation `number`, judging by how it stood at opening and at finishing."""
    if check.ok:
        return check.ok_before or number >= max(writes, default=0)
    return check.ok_before and number < min(writes, default=0)
