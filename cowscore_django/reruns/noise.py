"""
What differs between two runs of the same requests on the same data: a random code, a salt, a sequence's next number.

Noise is kept as narrow as it was seen. If two runs wrote "Job 7: charge" and "Job 8: charge", only the number is noise,
and "Job 9: refund" still differs. A time is never noise, since it is compared by its distance from the request.
"""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from cowscore_django.reruns.values import Clocks, Path, moments, parts, variations


@dataclass
class Noise:
    """A place names one value of an outcome, such as a column of a row."""

    # The text that stays before and after what varies. None where the whole of it varies.
    _frames: dict[tuple[Hashable, Path], tuple[str, str] | None] = field(default_factory=dict)
    _times: set[tuple[Hashable, Path]] = field(default_factory=set)  # those that move with the clock

    def learn(self, place: Hashable, one: Any, other: Any, clocks: Clocks) -> None:
        for path, first, second in variations(one, other):
            if clocks.agree(first, second):
                self._times.add((place, path))
            elif isinstance(first, str) and isinstance(second, str) and len(parts(first)) == len(parts(second)):
                self._frames[place, path] = _frame(first, second)
            else:
                self._frames[place, path] = None

    def explains(self, place: Hashable, path: Path, one: Any, other: Any) -> bool:
        if any(self._frames.get((place, path[:depth]), ()) is None for depth in range(len(path) + 1)):
            return one is not None and other is not None
        frame = self._frames.get((place, path))
        return frame is not None and all(_fits(text, frame) for text in (one, other))

    def steady(self, place: Hashable, path: Path, value: Any, started: datetime) -> Any:
        """The value with its noise left out, and its times as minutes from `started`. Another run gives the same."""
        if (place, path) in self._frames:
            return self._frames[place, path]
        if (place, path) in self._times and (found := moments(value)):
            return round((found[0] - started).total_seconds() / 60)
        if isinstance(value, Mapping):
            return {key: self.steady(place, (*path, key), item, started) for key, item in value.items()}
        if isinstance(value, list):
            return [self.steady(place, (*path, n), item, started) for n, item in enumerate(value)]
        if isinstance(value, str):
            known = (self._frames.keys(), self._times)
            return [
                self.steady(place, (*path, n), part, started) if any((place, (*path, n)) in k for k in known) else part
                for n, part in enumerate(parts(value))
            ]
        return value


def _frame(one: str, other: str) -> tuple[str, str]:
    """The start and end that both share, cut back to whole words: "ORD-" and "" for "ORD-1007" and "ORD-1008"."""
    from rapidfuzz.distance import Postfix, Prefix  # here, to spare production's workers the memory

    start = re.sub(r"[\w+=]*$", "", one[: Prefix.similarity(one, other)])
    end = one[len(one) - Postfix.similarity(one[len(start) :], other[len(start) :]) :]
    return start, re.sub(r"^[\w+=]*", "", end)


def _fits(text: Any, frame: tuple[str, str]) -> bool:
    return isinstance(text, str) and bool(text) and text.startswith(frame[0]) and text.endswith(frame[1])
