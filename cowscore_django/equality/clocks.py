"""Times in two runs of a request. They are the same if each is as far from its own request."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import cached_property
from typing import Any

from cowscore_django.equality.variations import MOMENT

NOW = "⟨now⟩"
_SLACK = timedelta(seconds=2)  # values are truncated, and the database has a clock of its own
_UNIX_TIMES = (1e9, 1e10)
_MOST_SECONDS = 60  # of one request, that are looked for in a text
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
# Only what is shaped like a date or a time: a bare 26 is more likely an amount than the day of the month.
_WRITTEN = re.compile(
    rf"(?<![\d:])(?:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:\d\d?\.? {_MONTH},? \d{{4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"|\d\d?[./]\d\d?[./]\d{4}|\d{4}[-/]?\d\d[-/]?\d\d(?:[-_T]?\d\d-?\d\d(?:-?\d\d)?(?!:))?"
    r"|\d\d?:\d\d(?::\d\d)?(?: ?[ap]\.?m\b\.?)?)(?![\d:])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Span:
    """When a request ran. `earliest` allows for SQL's now(), which is the time at which the transaction began."""

    earliest: datetime
    started: datetime
    finished: datetime


@dataclass
class RunClock:
    """When each request of one run ran. `zone` is the host's."""

    spans: Sequence[Span]
    zone: tzinfo

    def moments(self, value: Any) -> list[datetime]:
        """The times that a value may stand for. One without a zone may be in UTC or in the host's."""
        if isinstance(value, str) and re.fullmatch(MOMENT, value):
            offset = re.search(r"Z|([+-])(\d\d):?(\d\d)?$", value[19:])
            distance = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0)) if offset else timedelta()
            with suppress(ValueError):
                given = timezone(-distance if offset and offset[1] == "-" else distance)
                moment = datetime.fromisoformat(value[:19])
                return [moment.replace(tzinfo=zone) for zone in ([given] if offset else [given, self.zone])]
        elif type(value) in (int, float) or (isinstance(value, str) and re.fullmatch(r"\d{10,13}(\.\d+)?", value)):
            number = value if isinstance(value, int) else float(value)
            seconds = [number, number / 1000] if abs(number) < 1e14 else []
            return [datetime.fromtimestamp(n, timezone.utc) for n in seconds if _UNIX_TIMES[0] < n < _UNIX_TIMES[1]]
        return []

    def is_now(self, value: Any) -> bool:
        times = self.moments(value)
        return any(span.earliest - _SLACK <= time <= span.finished + _SLACK for time in times for span in self.spans)

    def without_now(self, value: Any) -> Any:
        """The value, with a mark where a text spells out this run's day or time: "on 26 Dec 2026, 7:43 p.m."."""
        if isinstance(value, dict):
            return {key: self.without_now(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.without_now(item) for item in value]
        if not isinstance(value, str) or _DATE.fullmatch(value):
            return value
        parts = re.split(f"({MOMENT})", value)  # a whole time is left to `Clocks.agree`
        parts[::2] = (_WRITTEN.sub(lambda m: NOW if _bare(m[0]) in self._spellings else m[0], p) for p in parts[::2])
        return "".join(parts)

    @cached_property
    def _spellings(self) -> set[str]:
        seconds = {
            second
            for span in self.spans
            for second in range(int(span.started.timestamp()), int(span.finished.timestamp()) + 1)[:_MOST_SECONDS]
        }
        found: set[str] = set()
        for t in (datetime.fromtimestamp(second, zone) for second in seconds for zone in (timezone.utc, self.zone)):
            month, hour, half = _MONTHS[t.month - 1], t.hour % 12 or 12, "ap"[t.hour >= 12] + "m"
            days = [f"{t:%Y%m%d}", f"{t:%Y %m %d}", f"{t:%Y%m%d%H%M}", f"{t:%Y%m%d%H%M%S}", f"{t:%Y%m%d %H%M}"]
            days += [f"{t:%Y%m%d %H%M%S}", f"{t:%Y %m %d %H %M %S}", f"{t:%Y %m %d %H%M%S}", f"{t:%Y %m %d %H %M}"]
            days += [f"{t.day} {month} {t.year}", f"{month} {t.day} {t.year}", f"{t:%d %m %Y}", f"{t:%m %d %Y}"]
            times = [f"{t:%H %M}", f"{t:%H %M %S}", f"{hour} {t:%M} {half}", f"{hour} {t:%M %S} {half}"]
            found.update(map(_bare, days + times))
        return found


def _bare(written: str) -> str:
    """Without punctuation, weekday or leading zeros: "dec 6 2026"."""
    text = re.sub(r"([ap])\.?m\b", r" \1m", written.lower())
    tokens = (word[:3] if word.isalpha() else word.lstrip("0") for word in re.findall(r"\d+|[a-z]{2,}", text))
    return " ".join(token for token in tokens if not token.isalpha() or token in (*_MONTHS, "am", "pm"))


@dataclass
class Clocks:
    """Two runs. Unless they have the same requests, any of one's is set against any of the other's."""

    one: RunClock
    other: RunClock

    def agree(self, one: Any, other: Any) -> bool:
        if isinstance(one, str) and isinstance(other, str) and _DATE.fullmatch(one) and _DATE.fullmatch(other):
            with suppress(ValueError):
                return date.fromisoformat(other) - date.fromisoformat(one) in self._days_between
        return any(
            then.earliest - now.finished - _SLACK <= first - second <= then.finished - now.earliest + _SLACK
            for first, second in zip(self.one.moments(one), self.other.moments(other), strict=False)
            for then, now in self._pairs
        )

    @cached_property
    def _pairs(self) -> list[tuple[Span, Span]]:
        if len(self.one.spans) == len(self.other.spans):
            return list(zip(self.one.spans, self.other.spans, strict=True))
        return [(then, now) for then in self.one.spans for now in self.other.spans]

    @cached_property
    def _days_between(self) -> set[timedelta]:
        return {
            second.astimezone(zone).date() - first.astimezone(zone).date()
            for then, now in self._pairs
            for first, second in ((then.started, now.started), (then.finished, now.finished))
            for zone in (timezone.utc, self.one.zone)
        }
