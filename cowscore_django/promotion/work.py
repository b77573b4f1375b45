"""A session's journal as promotion sees it: which operations are left, and what in them counts."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property

from django.db import connection

from cowscore_django import effects, journal
from cowscore_django.apply.replay import without
from cowscore_django.conf import config
from cowscore_django.errors import BadRequest, NotOpen
from cowscore_django.host.bookkeeping import is_package_row
from cowscore_django.host.links import net_without_readded
from cowscore_django.host.models import auto_now_columns
from cowscore_django.host.soft_deletes import action_of
from cowscore_django.host.trees import tree_columns
from cowscore_django.live.drift import incidental_columns
from cowscore_django.models import Effect, Operation, Session
from cowscore_django.policies.summary import in_words
from cowscore_django.promotion.intent import Intent
from cowscore_django.promotion.results import numbered
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import Identity, NetRow, identity
from cowscore_django.rows.tables import Table

# One statement wrote an operation and its changes. If their ids differ, the journal was restored from a dump, and
# they no longer say when it ran.
_TRANSACTIONS = """
    SELECT o.number, o.xmin::text::bigint FROM cowscore_operation o
    WHERE o.session_id = %s AND o.xmin = (SELECT c.xmin FROM cowscore_change c WHERE c.operation_id = o.id LIMIT 1)
"""


@dataclass
class WorkStep:
    operation: Operation
    changes: list[RowChange]  # less what is TRANSIENT
    substantial: bool  # it changed more than bookkeeping, or holds an effect, or needs confirming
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
        self._intents: dict[int, Intent] = {}
        self._chosen: set[tuple[Identity, str, str | None]] = set()  # the ignored values that a request gave
        self.steps: dict[int, WorkStep] = {}
        for entry in journal.read(session):
            if entry.operation.number > session.operation_count:
                break  # appended since `session` was read, so its tables may not be described there
            changes = without(entry.changes, self.tables, config().transient)
            step = self.steps[entry.operation.number] = WorkStep(entry.operation, changes, False)
            self._note_chosen(step)
            step.substantial = entry.operation.decision == Operation.Decision.CONFIRM or any(map(self.counts, changes))
        with connection.cursor() as cursor:
            cursor.execute(_TRANSACTIONS, [session.pk])
            # By operation. A real row with a later id than this was written after the operation had run.
            self.transactions: dict[int, int] = dict(cursor.fetchall())
        by_id = {step.operation.pk: step for step in self.steps.values()}
        for effect in session.effects.defer("payload"):
            if owner := by_id.get(effect.operation_id):
                owner.effects.append(effect)
                owner.substantial |= effect.kind != "cache" and effect.state == effects.HELD

    @cached_property
    def tables(self) -> dict[str, Table]:
        return self.session.tables

    def with_tables(self, tables: Mapping[str, Table]) -> "Work":
        """A copy that also knows these tables, which a re-run wrote."""
        work = copy(self)
        work.tables = {**self.tables, **tables}
        work._ignored = {name for name, table in work.tables.items() if config().unscored.table(table)}
        return work

    @property
    def waiting(self) -> list[WorkStep]:
        return [step for step in self.steps.values() if step.waiting]

    @property
    def changes(self) -> list[RowChange]:
        """Those of every operation that was not rejected, whether or not it has been promoted."""
        return [change for step in self.steps.values() if not step.rejected for change in step.changes]

    @cached_property
    def written(self) -> set[Identity]:
        """The rows that the session wrote. Those of operations that were promoted earlier are in the real data."""
        return {identity(change.table, change.key) for change in self.changes}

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
            self._incidental[table.name] = incidental_columns(table, config().unscored) - tree_columns(table)
        return self._incidental[table.name]

    def counts(self, change: RowChange | NetRow) -> bool:
        """Whether it is work for a person to see: more than bookkeeping, or an ignored value that a request gave."""
        if self.is_compared(change):
            return True
        row = identity(change.table, change.key)
        return any((row, name, text) in self._chosen for name, text in change.after.items())

    def is_compared(self, change: RowChange | NetRow) -> bool:
        """False for a change to an ignored table, or to incidental columns only. It ties no operations together."""
        table = self.tables[change.table]
        if change.action == "update":
            return not self.incidental(table).issuperset(change.after) or action_of(table, change) == "delete"
        return table.name not in self._ignored and not is_package_row(table, change)

    def intent(self, number: int) -> Intent:
        if number not in self._intents:
            self._intents[number] = Intent(self.steps[number].operation)
        return self._intents[number]

    def chosen_columns(self, number: int, change: RowChange) -> frozenset[str]:
        """The columns of one of this operation's changes to which the request itself gave their new values."""
        return self.intent(number).chosen(self.tables[change.table], change)

    def _note_chosen(self, step: WorkStep) -> None:
        for change in step.changes:
            if change.action == "update" and not self.is_compared(change):
                names = self.chosen_columns(step.number, change) - self.auto_now[change.table]
                self._chosen |= {(identity(change.table, change.key), name, change.after[name]) for name in names}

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
