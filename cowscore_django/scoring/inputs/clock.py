"""Tell "now" and "today" from other times, by when a session's operations ran."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo

from cowscore_django.scoring.inputs.attempt import Step

DATE = r"\d{4}-\d\d-\d\d"
MOMENT = DATE + r"[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::?\d\d)?)?"
_MOMENT = re.compile(MOMENT)
_OFFSET = re.compile(r"Z$|([+-])(\d\d):?(\d\d)?$")
_SLACK = 5  # seconds: values are truncated, and the database has a clock of its own


class Clock:
    def __init__(self, steps: Sequence[Step], zone: tzinfo) -> None:
        spans = sorted((step.started_at.timestamp() - _SLACK, step.finished_at.timestamp() + _SLACK) for step in steps)
        self._starts, self._ends = [start for start, _ in spans], [end for _, end in spans]
        self._zones = {"utc": timezone.utc, "local": zone}
        days = {moment.date() for step in steps for moment in (step.started_at, step.finished_at)}
        self._days = {(day + timedelta(shift)).isoformat() for day in days for shift in (-1, 0, 1)}  # in any zone

    def covers(self, seconds: float) -> bool:
        """
        Whether this Unix time falls within any of the session's operations, and not only the one that wrote it. An
        operation may copy an earlier one's time, and SQL's now() is the time at which the transaction began.
        """
        index = bisect_right(self._starts, seconds)
        return index > 0 and seconds <= self._ends[index - 1]

    def is_now(self, text: str | None, ahead: float = 0) -> bool:
        if not text or not (ahead or text[:10] in self._days) or not _MOMENT.fullmatch(text):
            return False
        zones = list(self._zones.values())
        try:
            if offset := _OFFSET.search(text, 19):
                distance = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
                zones = [timezone(-distance if offset[1] == "-" else distance)]
            moment = datetime.fromisoformat(text[:19])
            return any(self.covers(moment.replace(tzinfo=zone).timestamp() - ahead) for zone in zones)
        except (ValueError, OverflowError):
            return False

    def today_in(self, text: str, step: Step, ahead: float = 0) -> list[str]:
        """
        The zones in which this date was today when `step` ran. Two sessions must share a zone: late in the evening,
        today in UTC may be tomorrow for the host, and a date set to tomorrow must not pass for today.
        """
        asked = [step.recorded_at] if step.recorded_at and text in step.text else []  # a re-run repeats the old date
        if not (ahead or asked) and text not in self._days:
            return []
        moments = [moment + timedelta(seconds=ahead) for moment in asked or (step.started_at, step.finished_at)]
        return [
            name
            for name, zone in self._zones.items()
            if any(moment.astimezone(zone).date().isoformat() == text for moment in moments)
        ]
