"""What a comparison of two outcomes finds."""

import json
from dataclasses import dataclass, field
from typing import Any

from django.utils.crypto import salted_hmac

from cowscore_django.reruns.pairing import EffectSlot
from cowscore_django.rows.net import NetRow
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
    parts: tuple[str, ...] = ()  # those that differ, if both outcomes have it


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
        text = json.dumps([subject, marks], default=str)
        return salted_hmac("cowscore.digest", text, algorithm="sha1").hexdigest()[:16]
