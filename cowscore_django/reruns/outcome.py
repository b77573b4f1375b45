"""What a series of requests did, in the session or in a re-run."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Protocol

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


@dataclass(frozen=True)
class Span:
    """When a request ran. `earliest` allows for SQL's now(), which is the time at which the transaction began."""

    earliest: datetime
    started: datetime
    finished: datetime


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
    def rows(self) -> dict[NetRow, tuple[int, ...]]:
        """The net, with the operations that wrote each row. It includes rows that were saved without a change."""
        net, writers = Net(), dict[NetRow, dict[int, None]]()
        for step in self.steps:
            for change in step.changes:
                writers.setdefault(net.add(change), {})[step.number] = None
        readded = readded_links(net, self.tables)
        return {row: tuple(numbers) for row, numbers in writers.items() if not row.gone and row not in readded}
