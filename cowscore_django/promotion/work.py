"""A session's journal as promotion sees it: which operations are left, and what in them counts."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from cowscore_django import effects, journal
from cowscore_django.apply.replay import without
from cowscore_django.conf import config
from cowscore_django.errors import BadRequest, NotOpen
from cowscore_django.host.links import net_without_readded
from cowscore_django.host.models import auto_now_columns
from cowscore_django.host.soft_deletes import action_of
from cowscore_django.live.drift import incidental_columns
from cowscore_django.models import Effect, Operation, Session
from cowscore_django.policies.summary import in_words
from cowscore_django.promotion.results import numbered
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table


@dataclass
class WorkStep:
    operation: Operation
    changes: list[RowChange]  # less what is TRANSIENT
    substantial: bool  # it changed more than ignored rows and columns, or holds an effect, or needs confirming
    effects: list[Effect] = field(default_factory=list)

    @property
    def number(self) -> int:
        return self.operation.number

    @property
    def rejected(self) -> bool:
        return self.operation.decision == Operation.Decision.REJECT

    @property
    def pending(self) -> bool:
        return not self.rejected and self.operation.promoted_at is None

    @property
    def waiting(self) -> bool:
        """Whether someone still has to decide on it."""
        return self.pending and self.substantial


class Work:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.auto_now = {name: auto_now_columns(table) for name, table in session.tables.items()}
        self._ignored = {name for name, table in session.tables.items() if config().unscored.table(table)}
        self._incidental: dict[str, frozenset[str]] = {}
        self.steps: dict[int, WorkStep] = {}
        for entry in journal.read(session):
            if entry.operation.number > session.operation_count:
                break  # appended since `session` was read, so its tables may not be described there
            changes = without(entry.changes, self.tables, config().transient)
            ruled = entry.operation.decision == Operation.Decision.CONFIRM
            self.steps[entry.operation.number] = WorkStep(
                entry.operation, changes, ruled or any(map(self.counts, changes))
            )
        by_id = {step.operation.pk: step for step in self.steps.values()}
        for effect in session.effects.defer("payload"):
            if step := by_id.get(effect.operation_id):
                step.effects.append(effect)
                step.substantial |= effect.kind != "cache" and effect.state == effects.HELD

    @cached_property
    def tables(self) -> dict[str, Table]:
        return self.session.tables

    @property
    def waiting(self) -> list[WorkStep]:
        return [step for step in self.steps.values() if step.waiting]

    @property
    def changes(self) -> list[RowChange]:
        """Those of every operation that was not rejected, whether or not it has been promoted."""
        return [change for step in self.steps.values() if not step.rejected for change in step.changes]

    def refresh(self) -> bool:
        """Reload which operations are promoted, and say whether that changed. The rest of the journal is fixed."""
        moments = dict(self.session.operations.values_list("number", "promoted_at"))
        stale = [step for step in self.steps.values() if step.operation.promoted_at != moments.get(step.number)]
        for step in stale:
            step.operation.promoted_at = moments.get(step.number)
        return bool(stale)

    def incidental(self, table: Table) -> frozenset[str]:
        """Columns that are never a conflict or a dependency: ignored ones, and those that follow from any write."""
        if table.name not in self._incidental:
            self._incidental[table.name] = incidental_columns(table, config().unscored)
        return self._incidental[table.name]

    def counts(self, change: RowChange | NetRow) -> bool:
        """False for bookkeeping: a change to an ignored table, or to incidental columns only."""
        table = self.tables[change.table]
        if change.action == "update":
            return not self.incidental(table).issuperset(change.after) or action_of(table, change) == "delete"
        return table.name not in self._ignored

    def choose(self, numbers: Iterable[int] | None) -> list[WorkStep]:
        """The steps with those numbers, or all that are left, in journal order."""
        if numbers is None:
            return [step for step in self.steps.values() if step.pending and (step.changes or step.effects)]
        wanted = set(numbers)
        if unknown := wanted - self.steps.keys():
            raise BadRequest(f"The session has no {numbered(unknown)}: it has {len(self.steps)} in all.")
        steps = [self.steps[number] for number in sorted(wanted)]
        if rejected := [step.number for step in steps if step.rejected]:
            raise BadRequest(f"A policy rejected and undid {numbered(rejected)}, so there is nothing to promote.")
        if promoted := [step.number for step in steps if not step.pending]:
            raise NotOpen(f"Already promoted: {numbered(promoted)}. Each operation is promoted once.")
        return steps

    def in_words(self, steps: Iterable[WorkStep]) -> str:
        net = net_without_readded((change for step in steps for change in step.changes), self.tables)
        rows = [row for row in net if self.counts(row)] or net
        return in_words((action_of(self.tables[row.table], row), self.tables[row.table].label) for row in rows)
