"""
What differs between two runs of the same requests on the same data: a random code, a salt, a sequence's next number.

Noise is kept as narrow as it was seen. If two runs wrote "Job 7: charge" and "Job 8: charge", only the number is noise,
and "Job 9: refund" still differs. A time is never noise, since it is compared by its distance from the request.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cowscore_django.equality.clocks import NOW, Clocks, RunClock
from cowscore_django.equality.variations import Path, Variation, pieces, variations

_MINUTE = 60


@dataclass
class Noise:
    """That of one value, such as a column of one row."""

    frames: dict[Path, tuple[str, str]] = field(default_factory=dict)  # the text that stays around what varies
    times: set[Path] = field(default_factory=set)  # those that move with the clock
    keys: dict[Path, list[str]] = field(default_factory=dict)  # of an object with random keys: those that stay

    def learn(self, one: Any, other: Any, clocks: Clocks) -> None:
        one, other = clocks.one.without_now(one), clocks.other.without_now(other)
        for path, first, second in variations(one, other):
            if clocks.agree(first, second):
                self.times.add(path)
            elif not any(side is None or isinstance(side, dict | list) for side in (first, second)):
                self.frames[path] = _frame(first, second) if isinstance(first, str) else ("", "")
        self.keys |= _stable_keys(one, other, ())

    def unexplained(self, one: Any, other: Any, clocks: Clocks) -> list[Variation]:
        """The parts in which two values differ, apart from this noise and from the time of their requests."""
        if one == other:
            return []
        found = variations(clocks.one.without_now(one), clocks.other.without_now(other))
        return [each for each in found if not (clocks.agree(*each[1:]) or self._explains(*each))]

    def _explains(self, path: Path, one: Any, other: Any) -> bool:
        if any(side is None or isinstance(side, dict | list) for side in (one, other)):
            return False
        if (frame := self.frames.get(path)) is None:
            return any(path[:depth] in self.frames for depth in range(len(path)))
        return all(text and text.startswith(frame[0]) and text.endswith(frame[1]) for text in map(str, (one, other)))

    def steady(self, value: Any, clock: RunClock, path: Path = ()) -> Any:
        """The value with its noise left out, and its times as minutes from the request. Another run gives the same."""
        if path in self.frames:
            return self.frames[path]
        if clock.is_now(value):
            return NOW
        if path in self.times and (found := clock.moments(value)):
            return round((found[0] - clock.spans[0].started).total_seconds() / _MINUTE)
        value = clock.without_now(value)
        inner = pieces(value, path, self.keys.get(path, value if isinstance(value, dict) else ()))
        return {str(step): self.steady(item, clock, (*path, step)) for step, item in inner.items()} if inner else value

    def to_json(self) -> list[Any]:
        """As much as `unexplained` needs."""
        return [[path, frame] for path, frame in self.frames.items()]

    @classmethod
    def from_json(cls, frames: list[Any]) -> "Noise":
        return cls({tuple(path): (start, end) for path, (start, end) in frames})


def _frame(one: str, other: Any) -> tuple[str, str]:
    """The start and end that both share, cut back to whole words: "ORD-" and "" for "ORD-1007" and "ORD-1008"."""
    from rapidfuzz.distance import Postfix, Prefix  # here, to spare production's workers the memory

    other = str(other)
    start = re.sub(r"[\w+=]*$", "", one[: Prefix.similarity(one, other)])
    end = one[len(one) - Postfix.similarity(one[len(start) :], other[len(start) :]) :]
    return start, re.sub(r"^[\w+=]*", "", end)


def _stable_keys(one: Any, other: Any, path: Path) -> Iterator[tuple[Path, list[str]]]:
    shared = one.keys() & other.keys() if isinstance(one, dict) and isinstance(other, dict) else set()
    if isinstance(one, dict) and len(shared) < len(one):
        yield path, sorted(shared)
    left, right = pieces(one, path, shared), pieces(other, path, shared)
    for step in (step for step in left if step in right and left[step] != right[step]):
        yield from _stable_keys(left[step], right[step], (*path, step))
