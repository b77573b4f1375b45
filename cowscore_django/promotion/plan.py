"""The net of the chosen operations, and which of them wrote each row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from cowscore_django.host.names import row_name
from cowscore_django.host.secrets import secret_columns, shown
from cowscore_django.host.soft_deletes import action_of
from cowscore_django.promotion.results import Clash
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.redaction import Masker
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import Net, NetRow

_NO_VALUE = "\0"  # PostgreSQL's text never holds it


class Plan:
    def __init__(self, work: Work, steps: Sequence[WorkStep]) -> None:
        self.work, self.tables = work, work.tables
        self.masker = Masker()
        self._history: list[tuple[RowChange, NetRow]] = []
        self._writers: dict[NetRow, dict[int, None]] = defaultdict(dict)
        self._unwritable: set[NetRow] = set()
        self._left_out: set[NetRow] = set()
        self._kept: dict[NetRow, set[str]] = defaultdict(set)
        # Columns that a trigger also changed in an operation that is not chosen.
        self._skipping: dict[NetRow, set[str]] = defaultdict(set)
        self._deleted_at: dict[NetRow, datetime] = {}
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
                self._writers[row][step.number] = None
                if action_of(self.tables[change.table], change) == "delete":
                    self._deleted_at[row] = step.operation.started_at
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
            replace(change, after={name: text for name, text in change.after.items() if name not in self._kept[row]})
            for change, row in self._history
            if row not in self._left_out
        ]

    def deleted_at(self, row: NetRow) -> datetime:
        """When the operation that deleted the row began."""
        return self._deleted_at.get(row, self.work.session.created_at)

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

    def clash(self, kind: str, row: NetRow, what: str, **values: Any) -> Clash:
        """`what` completes a sentence that starts with the row's name."""
        if kind != "changed":
            self._unwritable.add(row)
        table = self.tables[row.table]
        name, place = row_name(table, row.key), {"table": table.name, "key": shown(table, row.key)}
        return Clash(kind, self.masker.text(f"{name} {what}"), name, self.writers(row), **place, **values)

    def writers(self, row: NetRow) -> tuple[int, ...]:
        """The numbers of the operations that wrote the row."""
        return tuple(self._writers[row])
