"""How a re-run's outcome differs from the recorded one."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from django.db.models import FileField
from django.utils import timezone

from cowscore_django.conf import config
from cowscore_django.equality.clocks import Clocks
from cowscore_django.equality.noise import Noise
from cowscore_django.equality.variations import Variation, differ_only_by, patch_of, value_at, words
from cowscore_django.host import bookkeeping
from cowscore_django.host.models import fields_by_column, model_of, stamp_columns
from cowscore_django.host.secrets import secret_columns
from cowscore_django.host.soft_deletes import is_soft_delete
from cowscore_django.host.stored_values import same_to_host
from cowscore_django.host.trees import tree_columns
from cowscore_django.live.drift import incidental_columns
from cowscore_django.reruns.differences import Comparison, EffectDifference, RowDifference, ValueChange
from cowscore_django.reruns.measuring import NoiseMap
from cowscore_django.reruns.outcome import Outcome
from cowscore_django.reruns.pairing import comparable, effect_slots, is_bookkeeping, new_keys, row_slots
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow, identity
from cowscore_django.rows.tables import Table

_VERSION = re.compile(r"version|revision|etag|nonce|digest|hash|checksum")
_ADDRESSES = ("to", "cc", "bcc", "from_email")  # of an effect: no recomputed number excuses a change in these


def compare(approved: Outcome, rerun: Outcome, noise: NoiseMap) -> Comparison:
    return _Comparer(approved, rerun, noise).compare()


class _Comparer:
    def __init__(self, approved: Outcome, rerun: Outcome, noise: NoiseMap) -> None:
        self.approved, self.rerun, self.noise = approved, rerun, noise
        self.tables = approved.tables | rerun.tables
        self.clocks = Clocks(approved.clock, rerun.clock)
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
            values = {
                name: text for name, text in ((new.after or new.before) if new else {}).items() if name not in skipped
            }
            steady = {
                n: self._noise((slot, n)).steady(comparable(table, n, t), self.rerun.clock) for n, t in values.items()
            }
            self.found.marks.append([slot, new and new.action, steady])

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
            elif varying := self._unexplained(slot, change, approved, theirs.get(name), is_written=name in again):
                if replaces and self._loses(change, theirs.get(name)):
                    self.found.overwritten.append(replace(change, now=theirs.get(name)))
                else:
                    self.found.differences.append(change)
                    sides = (comparable(table, name, text) for text in (approved, now))
                    self._mark((slot, name), varying, *sides)
            elif replaces and self._overwrites(change, theirs.get(name)):
                self.found.overwritten.append(replace(change, now=theirs.get(name)))

    def _unexplained(
        self, slot: Hashable, change: ValueChange, approved: str | None, production: str | None, is_written: bool
    ) -> list[Variation]:
        table, name = change.table, change.column
        if approved == change.now or self._same_keys_edited(change, production):
            return []
        one, other = comparable(table, name, approved), comparable(table, name, change.now)
        if not is_written and other is not None and self._is_stamp(change):
            return []  # production did the same first, and its stamp stays
        return self._noise((slot, name)).unexplained(one, other, self.clocks)

    def _same_keys_edited(self, change: ValueChange, production: str | None) -> bool:
        """Whether the re-run makes the approved edit to a JSON object, in which production has changed other keys."""
        texts = change.before, change.approved, production, change.now
        before, approved, theirs, now = values = [comparable(change.table, change.column, text) for text in texts]
        if not all(isinstance(value, dict) for value in values):
            return False
        patch = patch_of(before, approved)
        return patch == patch_of(theirs, now) and all(value_at(before, key) == value_at(theirs, key) for key in patch)

    def _loses(self, change: ValueChange, production: str | None) -> bool:
        """Whether another outcome also throws away production's value, rather than building on it as a count does."""
        table, name = change.table, change.column
        if same_to_host(table, name, change.before, production) or self._is_stamp(change):
            return False
        counts = table.column(name).kind in ("int", "decimal", "float") and not table.column(name).references
        return not (
            counts or table.column(name).kind in ("json", "array") or (production or "\0") in (change.now or "")
        )

    def _overwrites(self, change: ValueChange, production: str | None) -> bool:
        """Whether the approved outcome replaces a value that someone has set since, and that is more than a stamp."""
        table, name = change.table, change.column
        if same_to_host(table, name, change.before, production) or self._same_keys_edited(change, production):
            return False
        if self._is_stamp(change):  # unless production's is a plan, such as a date to publish on
            return any(time > timezone.now() for time in self.rerun.clock.moments(comparable(table, name, production)))
        field = fields_by_column(model_of(table)).get(name)
        is_version = _VERSION.search(name) or (field and not field.editable and not isinstance(field, FileField))
        return not (is_version and change.approved != change.now and name not in secret_columns(table))

    def _is_stamp(self, change: ValueChange) -> bool:
        value = comparable(change.table, change.column, change.approved)
        return change.column in stamp_columns(change.table) or self.approved.clock.is_now(value)

    def _effects(self) -> None:
        """A mail may quote a recomputed number, and still be the mail that was approved."""
        old, new, pairs = effect_slots(self.approved), effect_slots(self.rerun), self._excused_words()
        for slot in old | new:
            one, other = (side[slot].content if slot in side else None for side in (old, new))
            varying = [
                (path, a, b)
                for path, a, b in self._noise(slot).unexplained(one, other, self.clocks)
                if not path or path[0] in _ADDRESSES or not differ_only_by(a, b, pairs)
            ]
            if varying:
                shown = [side[slot].shown if slot in side else None for side in (old, new)]
                parts = tuple(dict.fromkeys(str(path[0]) for path, _, _ in varying if path))
                self.found.differences.append(EffectDifference(slot, shown[0], shown[1], parts))
                self._mark(slot, varying, one, other)

    def _excused_words(self) -> set[tuple[str, str]]:
        listed = {id(change) for change in self.found.differences}
        return {
            (str(comparable(c.table, c.column, c.approved)), str(comparable(c.table, c.column, c.now)))
            for c in self.found.drifted
            if id(c) not in listed and c.approved and c.now
        }

    def _noise(self, place: Hashable) -> Noise:
        return self.noise.get(place) or Noise()

    def _mark(self, place: Hashable, varying: list[Variation], approved: Any, now: Any) -> None:
        if sorted(words(approved)) == sorted(words(now)):  # each process goes through a set in another order
            self.found.marks.append([place, "in another order"])
        else:
            noise = self._noise(place)
            self.found.marks += [[place, path, noise.steady(new, self.rerun.clock, path)] for path, _, new in varying]


def _written(table: Table, row: NetRow | None) -> Values:
    """Less the columns that were only saved again, as an encrypted one is."""
    if row is None or row.action == "insert":
        return row.after if row else {}
    return {name: text for name, text in row.after.items() if not same_to_host(table, name, row.before.get(name), text)}
