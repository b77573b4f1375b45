"""The net of the chosen operations, and which of them wrote each row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

from cowscore_django.host.names import row_name
from cowscore_django.host.secrets import secret_columns, shown
from cowscore_django.host.soft_deletes import action_of
from cowscore_django.promotion.results import Clash
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.redaction import Masker
from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.net import Identity, Net, NetRow, identity

_NO_VALUE = "\0"  # PostgreSQL's text never holds it


class Plan:
    def __init__(self, work: Work, steps: Sequence[WorkStep]) -> None:
        self.work, self.tables = work, work.tables
        self.masker = Masker()
        self.warnings: list[str] = []
        self.recomputed: list[dict[str, Any]] = []
        self._numbers = {step.number for step in steps}
        self._changes: dict[NetRow, list[tuple[int, RowChange]]] = defaultdict(list)
        self._replaced: dict[NetRow, Values] = defaultdict(dict)
        self._retargeted: set[NetRow] = set()
        self._history: list[tuple[RowChange, NetRow]] = []
        self._unwritable: set[NetRow] = set()
        self._left_out: set[NetRow] = set()
        self._kept: dict[NetRow, set[str]] = defaultdict(set)
        # Columns that a trigger also changed in an operation that is not chosen.
        self._skipping: dict[NetRow, set[str]] = defaultdict(set)
        self._deleted_by: dict[NetRow, WorkStep] = {}
        self._net = Net()
        latest: dict[tuple[NetRow, str], str | None] = {}
        secrets = {name: secret_columns(table) for name, table in self.tables.items()}
        for step in steps:
            for change in step.changes:
                row = self._net.add(change)
                self._history.append((change, row))
                for name, text in change.after.items():
                    if change.derived and latest.get((row, name), change.before.get(name)) != change.before.get(name):
                        self._skipping[row].add(name)
                    latest[row, name] = text
                self._changes[row].append((step.number, change))
                if action_of(self.tables[change.table], change) == "delete":
                    self._deleted_by[row] = step
                secret = secrets[change.table]
                self.masker.learn(values.get(name) for values in (change.before, change.after) for name in secret)

    @property
    def rows(self) -> list[NetRow]:
        return [row for row in self._net if row not in self._left_out]

    def by_table(self) -> dict[str, list[NetRow]]:
        grouped: dict[str, list[NetRow]] = defaultdict(list)
        for row in self.rows:
            grouped[row.table].append(row)
        return dict(sorted(grouped.items()))

    def net(self) -> list[NetRow]:
        """
        The rows to pass to `apply`.

        If a trigger's counter still has its "before" value, `apply` sets it to the journal's "after" value. That is
        wrong when an operation that also moved the counter is not chosen. So such a column gets a "before" value that
        matches nothing, and keeps whatever the triggers count on the real data.
        """
        return [
            replace(row, before=row.before | dict.fromkeys(self._skipping[row] - set(row.direct), _NO_VALUE))
            if row.action == "update" and row in self._skipping
            else row
            for row in self.rows
        ]

    def history(self) -> list[RowChange]:
        """The same work in journal order, for when a constraint refuses the net."""
        return [
            replace(
                change,
                key=row.key if row in self._retargeted else change.key,
                after={n: self._replaced[row].get(n, v) for n, v in change.after.items() if n not in self._kept[row]},
            )
            for change, row in self._history
            if row not in self._left_out
        ]

    def deleted_at(self, row: NetRow) -> datetime:
        """When the operation that deleted the row began."""
        step = self._deleted_by.get(row)
        return step.operation.started_at if step else self.work.session.created_at

    def deleted_by(self, row: NetRow) -> int:
        """That operation's number."""
        return self._deleted_by[row].number if row in self._deleted_by else self.writers(row)[-1]

    def leave_out(self, row: NetRow) -> None:
        self._left_out.add(row)

    def leave_out_unwritable(self) -> bool:
        """Drop the rows whose conflict keeps them from being written at all, and say whether there were any."""
        self._left_out |= self._unwritable
        return bool(self._unwritable)

    def leave_out_column(self, row: NetRow, column: str) -> None:
        """Do not write this column of an updated row, so that production's value stays."""
        self._kept[row].add(column)
        del row.after[column]
        row.before.pop(column, None)
        row.direct = [name for name in row.direct if name != column]

    def recompute(self, row: NetRow, column: str, text: str) -> None:
        """Write another value than the journal's, and list it for the reviewer."""
        table = self.tables[row.table]
        was, now = (shown(table, {column: value})[column] for value in (row.after[column], text))
        field = table.column(column).field or column
        self.recomputed.append(
            {"model": table.label, "key": shown(table, row.key), "field": field, "was": was, "now": now}
        )
        row.after[column] = self._replaced[row][column] = text

    def retarget(self, row: NetRow, real: Values) -> None:
        """Delete, or soft-delete, this real row in place of the equal one that the session saw."""
        self._retargeted.add(row)
        for side in (row.key, row.before, row.context):
            side.update({name: real[name] for name in side if name in real})

    def clash(self, kind: str, row: NetRow, what: str, **values: Any) -> Clash:
        """`what` completes a sentence that starts with the row's name."""
        if kind != "changed":
            self._unwritable.add(row)
        table = self.tables[row.table]
        name = row_name(table, row.key)
        values |= {"table": table.name, "key": shown(table, row.key)}
        return Clash(kind, self.masker.text(f"{name} {what}"), name, self.writers(row), **values)

    def writers(self, row: NetRow) -> tuple[int, ...]:
        """The numbers of the operations that wrote the row."""
        return tuple(dict.fromkeys(number for number, _ in self._changes[row]))

    def writes(self, row: NetRow, column: str) -> list[tuple[int, RowChange]]:
        """The changes to one column of the row, in order, each with its operation's number."""
        return [(number, change) for number, change in self._changes[row] if column in change.after]

    def chosen(self, row: NetRow, column: str) -> bool:
        """Whether the agent gave the value that the column ends with."""
        number, change = self.writes(row, column)[-1]
        return column in self.work.chosen_columns(number, change)

    def requested(self, row: NetRow, column: str) -> bool:
        """As `chosen`, but only on the evidence of a request, which an `operation()` block does not have."""
        return self.chosen(row, column) and bool(self.work.steps[self.writes(row, column)[-1][0]].operation.method)

    def is_before_skipped(self, row: NetRow, column: str, text: str | None) -> bool:
        """Whether the real value only differs because an earlier operation that changed it is not promoted."""
        return self._skipped.get((identity(row.table, row.key), column), _NO_VALUE) == text

    @cached_property
    def _skipped(self) -> dict[tuple[Identity, str], str | None]:
        """The value that each column had before the operations that are neither chosen nor promoted."""
        found: dict[tuple[Identity, str], str | None] = {}
        for step in self.work.steps.values():
            if step.pending and step.number not in self._numbers and step.number < max(self._numbers):
                for change in step.changes:
                    for name, text in change.before.items():
                        found.setdefault((identity(change.table, change.key), name), text)
        return found
