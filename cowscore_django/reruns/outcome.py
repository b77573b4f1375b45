"""What a series of requests did, in the session or in a re-run."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from django.utils.timezone import get_default_timezone

from cowscore_django.equality.clocks import RunClock, Span
from cowscore_django.host.links import readded_links
from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.net import Identity, Net, NetRow
from cowscore_django.rows.tables import Table


class AnyEffect(Protocol):
    """A stored effect, or a draft of one."""

    kind: Any
    state: Any
    summary: Any
    detail: Any
    payload: Any


@dataclass
class Done:
    """One request's part."""

    number: int
    span: Span
    changes: list[RowChange]
    effects: list[AnyEffect]


@dataclass
class Outcome:
    steps: list[Done]
    tables: dict[str, Table]
    # How the rows that only the recorded outcome wrote stand after this one. None if there is no such row.
    standing: dict[Identity, Values | None] = field(default_factory=dict)

    @cached_property
    def clock(self) -> RunClock:
        return RunClock([step.span for step in self.steps], get_default_timezone())

    @cached_property
    def rows(self) -> dict[NetRow, tuple[int, ...]]:
        """The net, with the operations that wrote each row. It includes rows that were saved without a change."""
        net, writers = Net(), dict[NetRow, dict[int, None]]()
        for step in self.steps:
            for change in step.changes:
                writers.setdefault(net.add(change), {})[step.number] = None
        readded = readded_links(net, self.tables)
        return {row: tuple(numbers) for row, numbers in writers.items() if not row.gone and row not in readded}
