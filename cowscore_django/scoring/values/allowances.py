"""The rules that accept a column whose two values still differ once they are normalised."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from cowscore_django.equality.clocks import Clocks, RunClock, Span
from cowscore_django.equality.noise import Noise
from cowscore_django.equality.spelling import respelt
from cowscore_django.equality.variations import words
from cowscore_django.rows.values import decode
from cowscore_django.scoring.inputs import excuses
from cowscore_django.scoring.inputs.attempt import Step
from cowscore_django.scoring.inputs.names import key_text
from cowscore_django.scoring.inputs.outcome import Outcome, Row, Version
from cowscore_django.scoring.values.differences import moved_by_same_amount
from cowscore_django.scoring.values.key_pairs import KeyPairs

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DIGITS = re.compile(r"[0-9]")
_TRANSACTION = timedelta(seconds=30)  # SQL's now() is the time at which the held transaction began


@dataclass(frozen=True)
class Side:
    """One side's version of a row."""

    outcome: Outcome
    row: Row
    version: Version

    def writer(self, name: str) -> Step | None:
        return self.row.writer(self.version, name)


@dataclass
class Difference:
    """`key_pairs` gives the keys of the new rows that correspond: the reference's, and the agent's."""

    name: str
    wanted: Side
    found: Side
    key_pairs: Callable[[], KeyPairs]

    def rule(self) -> str:
        """The first rule that accepts it and is not switched off. Empty if there is none."""
        off = self.found.outcome.layouts.rules.off
        return next((rule for rule in self._rules() if rule and rule not in off), "")

    def _rules(self) -> Iterator[str]:
        name, layout = self.name, self.found.row.layout
        column, (one, other) = layout.table.column(name), self._values
        if column.references:
            return
        if column.kind in ("text", "float", "json", "array"):
            # Inside a document, null and "" are different things.
            spelt = {respelt(a, b) if None not in (a, b) or column.kind == "text" else "" for a, b in self._parts}
            yield "" if "" in spelt or not spelt else spelt.pop()
        if not self._writers:
            yield excuses.ALREADY_DONE if self._stamped_by_production() else ""
            return
        yield excuses.SEARCH_INDEX if column.type == "tsvector" and one and other else ""
        if one is None or other is None or name in layout.traits.choices:
            return
        if column.kind in ("int", "decimal", "float") and name not in layout.categories:
            yield excuses.SAME_STEP if moved_by_same_amount(name, self.wanted.version, self.found.version) else ""
        if self._is_given():
            return
        place = layout.name, key_text(self.wanted.row.key), name
        if noise := self.wanted.outcome.attempt.noise.get(place):
            yield "" if noise.unexplained(one, other, self._clocks) else excuses.NOISE
        if not _DIGITS.search(self.wanted.version.values[name] or ""):
            return
        left = Noise().unexplained(one, other, self._clocks)
        only_times = not left and not any(_DATE.fullmatch(str(a)) for a, _ in self._parts)
        yield excuses.SAME_OFFSET if only_times and not any(s.mentions_field(name) for s in self._writers) else ""
        yield excuses.FROM_KEY if left and all(self._from_keys(a, b) for _, a, b in left) else ""

    @cached_property
    def _values(self) -> tuple[Any, Any]:
        column = self.found.row.layout.table.column(self.name)
        return decode(column, self.wanted.version.values[self.name]), decode(
            column, self.found.version.values[self.name]
        )

    @cached_property
    def _parts(self) -> list[tuple[Any, Any]]:
        """A text is compared whole, so that its line endings can be."""
        one, other = self._values
        return list(_leaf_variations(one, other))

    @cached_property
    def _writers(self) -> list[Step]:
        """The operation that wrote it on each side. Empty unless both did."""
        steps = [side.writer(self.name) for side in (self.wanted, self.found)]
        wrote = not self.found.row.existed or all(self.name in s.version.changed for s in (self.wanted, self.found))
        return [step for step in steps if step] if wrote and all(steps) else []

    @cached_property
    def _clocks(self) -> Clocks:
        zone = self.found.outcome.layouts.rules.zone
        spans = (Span(step.started_at - _TRANSACTION, step.started_at, step.finished_at) for step in self._writers)
        return Clocks(*(RunClock([span], zone) for span in spans))

    def _stamped_by_production(self) -> bool:
        """The reference closed a row, and so stamped it. Production closed it before the agent, at its own time."""
        wanted, found, name = self.wanted.version, self.found.version, self.name
        if name not in wanted.changed or name in found.changed or wanted.changed[name] is not None:
            return False
        return bool(found.values[name]) and self.wanted.outcome.clock.is_now(wanted.values[name])

    def _is_given(self) -> bool:
        """A value that a request gave is never noise. Python code has no request, so it may have given any."""
        locked = self.name in self.found.row.layout.traits.locked
        for index, step in enumerate(self._writers):
            if not (step.method or locked):
                return True
            parts = [words(str(part[index]).lower()) for part in self._parts]
            if any(part and _runs_in(part, step.argument_words) for part in parts):
                return True
        return False

    def _from_keys(self, one: Any, other: Any) -> bool:
        if type(one) is not type(other) or type(one) not in (str, int) or not _DIGITS.search(str(one)):
            return False
        keys = self.key_pairs()
        if not self.found.row.existed:
            keys = keys.with_pairs(zip(self.wanted.row.key.values(), self.found.row.key.values(), strict=True))
        return keys.account_for(str(one), str(other))


def _runs_in(part: list[str], given: str) -> bool:
    return f" {' '.join(part)} " in given


def _leaf_variations(one: Any, other: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        pairs = [(one[key], other[key]) for key in one]
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        pairs = list(zip(one, other, strict=True))
    else:
        yield from [(one, other)] if one != other or isinstance(one, bool) != isinstance(other, bool) else []
        return
    for pair in pairs:
        yield from _leaf_variations(*pair)
