"""How a re-run's outcome differs from the recorded one."""

import json
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from cowscore_django.conf import config
from cowscore_django.host import bookkeeping
from cowscore_django.host.models import stamp_columns
from cowscore_django.host.secrets import secret_columns
from cowscore_django.host.soft_deletes import is_soft_delete
from cowscore_django.host.stored_values import same_to_host
from cowscore_django.host.trees import tree_columns
from cowscore_django.live.drift import incidental_columns
from cowscore_django.reruns.noise import Noise
from cowscore_django.reruns.outcome import Outcome
from cowscore_django.reruns.pairing import EffectSlot, comparable, effect_slots, is_bookkeeping, new_keys, row_slots
from cowscore_django.reruns.values import Clocks, Variation, differ_only_by, is_now, variations
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow, identity
from cowscore_django.rows.tables import Table


@dataclass(frozen=True)
class ValueChange:
    """One column of one row, in the journal's text. Nothing here is masked."""

    table: Table
    row: NetRow
    operations: tuple[int, ...]
    column: str
    before: str | None  # as the session saw it; or production's, if the session never saw it
    approved: str | None
    now: str | None  # the re-run's value; among `overwritten`, the value of production's that it replaces


@dataclass(frozen=True)
class RowDifference:
    """A row that only one outcome has, or that one deletes and the other edits."""

    table: Table
    operations: tuple[int, ...]
    approved: NetRow | None
    now: NetRow | None


@dataclass(frozen=True)
class EffectDifference:
    slot: EffectSlot
    approved: dict[str, Any] | None
    now: dict[str, Any] | None


@dataclass
class Comparison:
    differences: list[ValueChange | RowDifference | EffectDifference] = field(default_factory=list)
    overwritten: list[ValueChange] = field(default_factory=list)  # values that production has changed since
    replaced: list[ValueChange] = field(default_factory=list)  # the same, in ignored and RECOMPUTED columns
    recomputed: list[ValueChange] = field(default_factory=list)
    drifted: list[ValueChange] = field(default_factory=list)  # every value that came out otherwise, for any reason
    rekeyed: list[ValueChange] = field(default_factory=list)  # new rows that could not keep their keys
    marks: list[Any] = field(default_factory=list, repr=False)  # what the digest is made of

    def digest(self, *subject: object) -> str:
        """The same for any run that differs in the same way, apart from noise and RECOMPUTED fields."""
        marks = sorted(json.dumps(mark, default=str, sort_keys=True) for mark in self.marks)
        return sha256(json.dumps([subject, marks], default=str).encode()).hexdigest()[:16]


def measure_noise(approved: Outcome, first: Outcome, second: Outcome) -> Noise:
    """From two runs on the same data."""
    noise, clocks, keys = Noise(), _clocks(first, second), new_keys(approved)
    others = row_slots(second, keys)
    for slot, row in row_slots(first, keys).items():
        table, other = first.tables[row.table], others.get(slot)
        for name in row.after.keys() & other.after.keys() if other and not is_bookkeeping(table) else ():
            assert other
            if row.after[name] != other.after[name]:
                one, two = (comparable(table, name, each.after[name]) for each in (row, other))
                noise.learn((slot, name), one, two, clocks)
    other_effects = effect_slots(second)
    for place, effect in effect_slots(first).items():
        noise.learn(place, effect, other_effects.get(place, effect), clocks)
    return noise


def compare(approved: Outcome, rerun: Outcome, noise: Noise) -> Comparison:
    return _Comparer(approved, rerun, noise).compare()


def _clocks(one: Outcome, other: Outcome) -> Clocks:
    return Clocks([(a.span, b.span) for a, b in zip(one.steps, other.steps, strict=True) if a.changes or a.effects])


class _Comparer:
    def __init__(self, approved: Outcome, rerun: Outcome, noise: Noise) -> None:
        self.approved, self.rerun, self.noise = approved, rerun, noise
        self.tables = approved.tables | rerun.tables
        self.clocks = _clocks(approved, rerun)
        self.found = Comparison()
        self._moved: dict[tuple[str, str, str | None], str | None] = {}  # the new key, by table, column and old key
        self._columns: dict[str, tuple[frozenset[str], frozenset[str]]] = {}

    def compare(self) -> Comparison:
        old, new = row_slots(self.approved, new_keys(self.rerun)), row_slots(self.rerun, new_keys(self.approved))
        for slot in old.keys() & new.keys():
            self._moved |= {(old[slot].table, n, text): new[slot].key.get(n) for n, text in old[slot].key.items()}
        for slot in old | new:
            self._rows(slot, old.get(slot), new.get(slot))
        self._effects()
        return self.found

    def _kinds(self, table: Table) -> tuple[frozenset[str], frozenset[str]]:
        """The table's RECOMPUTED columns, and those that are not compared at all."""
        if table.name not in self._columns:
            recomputed = config().recomputed.columns(table) | tree_columns(table)
            self._columns[table.name] = recomputed, incidental_columns(table, bookkeeping.unscored())
        return self._columns[table.name]

    def _writers(self, old: NetRow | None, new: NetRow | None) -> tuple[int, ...]:
        numbers = (*(self.approved.rows[old] if old else ()), *(self.rerun.rows[new] if new else ()))
        return tuple(sorted(set(numbers)))

    def _rows(self, slot: Hashable, old: NetRow | None, new: NetRow | None) -> None:
        row = old or new
        assert row
        table, actions = self.tables[row.table], {each.action for each in (old, new) if each}
        standing = self.rerun.standing.get(identity(row.table, row.key))
        if old and new and actions == {"delete"}:
            self._deleted(table, old, new)
        elif (old and new and len(actions) == 1) or (actions == {"update"} and (new or standing)):
            self._values(slot, table, old, new, standing or {})
            if old and new and is_soft_delete(table, old):
                self._deleted(table, old, new)
        elif is_bookkeeping(table) or config().recomputed.table(table) or bookkeeping.is_package_row(table, row):
            return
        elif new or not self._is_done_anyway(table, row, standing):
            self.found.differences.append(RowDifference(table, self._writers(old, new), old, new))
            skipped = frozenset[str]().union(*self._kinds(table))
            values = {n: self._steady((slot, n), (), comparable(table, n, t)) for n, t in _after(new, skipped).items()}
            self.found.marks.append([slot, new and new.action, values])

    def _is_done_anyway(self, table: Table, row: NetRow, standing: Values | None) -> bool:
        """For a row that only the session wrote."""
        if row.action == "update":
            return not set(row.direct).intersection(row.after).difference(*self._kinds(table))
        looked = identity(row.table, row.key) in self.rerun.standing
        return looked and (standing is not None) == (row.action == "insert")

    def _deleted(self, table: Table, old: NetRow, new: NetRow) -> None:
        """Any edit that production has made to the row since would be lost."""
        if old.derived or (old.action == "update" and not old.direct):
            return
        then, now = old.context | old.before, new.context | new.before
        for name in (name for name in then if name in now and name not in new.after):
            if not any(name in kind for kind in self._kinds(table)) and not same_to_host(
                table, name, then[name], now[name]
            ):
                change = ValueChange(table, old, self._writers(old, new), name, then[name], None, now[name])
                self.found.overwritten.append(change)

    def _values(self, slot: Hashable, table: Table, old: NetRow | None, new: NetRow | None, standing: Values) -> None:
        row, (recomputed, uncompared) = old or new, self._kinds(table)
        assert row
        then, theirs = (old.context | old.before if old else {}), standing | (new.context | new.before if new else {})
        ours, again = _written(table, old), _written(table, new)
        for name in ours | again:
            before = then.get(name, theirs.get(name))
            approved, now = ours.get(name, before), again.get(name, theirs.get(name))
            change = ValueChange(table, row, self._writers(old, new), name, before, approved, now)
            if target := table.column(name).references:
                approved = self._moved.get((*target, approved), approved)
            if approved != now:
                self.found.drifted.append(change)
            by_trigger = row.action == "update" and not any(name in each.direct for each in (old, new) if each)
            replaces = name in again and row.action == "update" and theirs.get(name) != before
            if replaces and approved == now and (name in recomputed or name in uncompared):
                self.found.replaced.append(replace(change, now=theirs.get(name)))
            if name in recomputed:
                self.found.recomputed += [change] if approved != now else []
            elif name in uncompared or by_trigger:  # a trigger's counter is counted afresh on the real data
                continue
            elif name in table.key and table.column(name).default and approved != now:
                self.found.rekeyed += [] if row.derived else [change]
            elif varying := self._unexplained(slot, change, approved, is_written=name in again):
                self.found.differences.append(change)
                self.found.marks += [[slot, name, p, self._steady((slot, name), p, value)] for p, _, value in varying]
            elif replaces and self._overwrites(change, theirs.get(name)):
                self.found.overwritten.append(replace(change, now=theirs.get(name)))

    def _unexplained(
        self, slot: Hashable, change: ValueChange, approved: str | None, is_written: bool
    ) -> list[Variation]:
        table, name = change.table, change.column
        if approved == change.now:
            return []
        one, other = comparable(table, name, approved), comparable(table, name, change.now)
        if not is_written and other is not None and self._is_stamp(change):
            return []  # production did the same first, and its stamp stays
        return [
            (path, a, b)
            for path, a, b in variations(one, other)
            if not (self.clocks.agree(a, b) or self.noise.explains((slot, name), path, a, b))
        ]

    def _overwrites(self, change: ValueChange, production: str | None) -> bool:
        """Whether the re-run replaces a value that someone has set since, and that is more than a stamp."""
        table, name = change.table, change.column
        if same_to_host(table, name, change.before, production):
            return False
        one, other = (comparable(table, name, text) for text in (change.approved, change.now))
        is_random = one != other and not self.clocks.agree(one, other)  # a row's version, say
        return not self._is_stamp(change) and (not is_random or name in secret_columns(table))

    def _is_stamp(self, change: ValueChange) -> bool:
        value = comparable(change.table, change.column, change.approved)
        return change.column in stamp_columns(change.table) or is_now(value, [s.span for s in self.approved.steps])

    def _effects(self) -> None:
        """A mail may quote a recomputed number or the time of day, and still be the mail that was approved."""
        old, new = effect_slots(self.approved), effect_slots(self.rerun)
        pairs: set[tuple[str, str]] | None = None
        for slot in old | new:
            varying = [
                (path, a, b)
                for path, a, b in variations(old.get(slot), new.get(slot))
                if not (self.clocks.agree(a, b) or self.noise.explains(slot, path, a, b))
            ]
            if varying:
                pairs = self._excused_words() if pairs is None else pairs
                varying = [(path, a, b) for path, a, b in varying if not differ_only_by(a, b, pairs)]
            if varying:
                self.found.differences.append(EffectDifference(slot, old.get(slot), new.get(slot)))
                self.found.marks += [[slot, path, self._steady(slot, path, value)] for path, _, value in varying]

    def _excused_words(self) -> set[tuple[str, str]]:
        listed = {id(change) for change in self.found.differences}
        return self.clocks.words | {
            (str(comparable(c.table, c.column, c.approved)), str(comparable(c.table, c.column, c.now)))
            for c in self.found.drifted
            if id(c) not in listed and c.approved and c.now
        }

    def _steady(self, place: Hashable, path: tuple[Any, ...], value: Any) -> Any:
        if is_now(value, [step.span for step in self.rerun.steps]):
            return "now"
        return self.noise.steady(place, path, value, self.rerun.steps[0].span.started)


def _written(table: Table, row: NetRow | None) -> Values:
    """Less the columns that were only saved again, as an encrypted one is."""
    if row is None or row.action == "insert":
        return row.after if row else {}
    return {name: text for name, text in row.after.items() if not same_to_host(table, name, row.before.get(name), text)}


def _after(row: NetRow | None, skipped: frozenset[str]) -> Values:
    return {name: text for name, text in row.after.items() if name not in skipped} if row else {}
