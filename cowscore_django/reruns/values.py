"""Compare two values from two runs of the same request, down to the words of a text and the leaves of a document."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from functools import cached_property
from typing import Any

from django.utils import dateformat
from django.utils.dateparse import parse_datetime
from django.utils.timezone import get_default_timezone

from cowscore_django.reruns.outcome import Span

Path = tuple[Any, ...]  # leads into a value: keys, indexes, and last the index of a part of a text
Variation = tuple[Path, Any, Any]

_MOMENT = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::?\d\d)?)?"
_PARTS = re.compile(rf"""({_MOMENT}|[\s"',<>&?{{}}\[\]()]+)""")
_WORDS = re.compile(r"(\d+\.\d+|[^\W_]+)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SLACK = timedelta(seconds=2)  # values are truncated, and the database has a clock of its own
_UNIX_TIMES = (1e9, 1e10)
_CLOCK_FORMATS = ["Y", "y", "m", "n", "F", "M", "d", "j", "l", "D", "H", "G", "h", "g", "i", "s", "A", "S", "U", "Ymd"]


def parts(text: str) -> list[str]:
    """Times, separators, and what lies between them."""
    return _PARTS.split(text)


def variations(one: Any, other: Any, path: Path = ()) -> Iterator[Variation]:
    """The smallest parts in which two JSON values differ."""
    if one == other and type(one) is type(other):
        return
    if isinstance(one, Mapping) and isinstance(other, Mapping) and one.keys() == other.keys():
        for key in one:
            yield from variations(one[key], other[key], (*path, key))
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for index, pair in enumerate(zip(one, other, strict=True)):
            yield from variations(*pair, (*path, index))
    elif isinstance(one, str) and isinstance(other, str) and len(left := parts(one)) == len(right := parts(other)):
        yield from (((*path, n), a, b) for n, (a, b) in enumerate(zip(left, right, strict=True)) if a != b)
    else:
        yield path, one, other


def moments(value: Any) -> list[datetime]:
    """The times that a value may stand for. One without a zone may be in UTC or in the host's."""
    if isinstance(value, str) and re.fullmatch(_MOMENT, value):
        with suppress(ValueError):
            if found := parse_datetime(value):
                zones = [found.tzinfo] if found.tzinfo else [timezone.utc, get_default_timezone()]
                return [found.replace(tzinfo=zone) for zone in zones]
    elif type(value) in (int, float) or (isinstance(value, str) and re.fullmatch(r"\d{10,13}(\.\d+)?", value)):
        number = value if isinstance(value, int) else float(value)
        seconds = [number, number / 1000] if abs(number) < 1e14 else []
        return [datetime.fromtimestamp(n, timezone.utc) for n in seconds if _UNIX_TIMES[0] < n < _UNIX_TIMES[1]]
    return []


def is_now(value: Any, spans: Sequence[Span]) -> bool:
    return any(s.earliest - _SLACK <= time <= s.finished + _SLACK for time in moments(value) for s in spans)


@dataclass
class Clocks:
    """When each request ran in two runs. A time is the same in both if it is as far from its request."""

    spans: list[tuple[Span, Span]]

    def agree(self, one: Any, other: Any) -> bool:
        if isinstance(one, str) and isinstance(other, str) and _DATE.fullmatch(one) and _DATE.fullmatch(other):
            with suppress(ValueError):
                return date.fromisoformat(other) - date.fromisoformat(one) in self._days_between
        return any(
            then.earliest - now.finished - _SLACK <= first - second <= then.finished - now.earliest + _SLACK
            for first, second in zip(moments(one), moments(other), strict=False)
            for then, now in self.spans
        )

    @cached_property
    def _days_between(self) -> set[timedelta]:
        return {second.date() - first.date() for first, second in self._local_times}

    @cached_property
    def words(self) -> set[tuple[str, str]]:
        """How "now" reads in a sentence, in one run and in the other: ("Friday", "Monday"), ("19", "08")."""
        pairs = {(first.replace(microsecond=0), second.replace(microsecond=0)) for first, second in self._local_times}
        found = {(dateformat.format(a, f), dateformat.format(b, f)) for a, b in pairs for f in _CLOCK_FORMATS}
        return found | {("a", "p"), ("p", "a")}  # of "a.m."

    @cached_property
    def _local_times(self) -> list[tuple[datetime, datetime]]:
        return [
            (first.astimezone(zone), second.astimezone(zone))
            for then, now in self.spans
            for first in (then.started, then.finished)
            for second in (now.started, now.finished)
            for zone in (timezone.utc, get_default_timezone())
        ]


def differ_only_by(one: Any, other: Any, pairs: Collection[tuple[str, str]]) -> bool:
    """Whether each word that differs is one of these pairs: "WEB-4" and "WEB-5", given ("4", "5")."""
    if isinstance(one, dict | list) or isinstance(other, dict | list):
        return False
    left, right = _WORDS.split(str(one)), _WORDS.split(str(other))
    by_word = len(left) == len(right) and all(a == b or (a, b) in pairs for a, b in zip(left, right, strict=True))
    return by_word or any(old in str(one) and str(one).replace(old, new) == str(other) for old, new in pairs)
