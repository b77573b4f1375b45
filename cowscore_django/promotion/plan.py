"""The net of the chosen operations, and which of them wrote each row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cowscore_django.promotion.results import Clash, row_name
from cowscore_django.promotion.work import Step, Work
from cowscore_django.redaction import Masker, secret_columns
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import Net, NetRow

_NO_VALUE = "\0"  # PostgreSQL's text never holds it


class Plan:
    def __init__(self, work: Work, steps: Sequence[Step]) -> None:
        self.work, self.tables = work, work.tables
        self.masker = Masker()
        self._history: list[tuple[RowChange, NetRow]] = []
        self._writers: dict[NetRow, dict[int, None]] = defaultdict(dict)
        self._unwritable: set[NetRow] = set()
        self._left_out: set[NetRow] = set()
        self._kept: dict[NetRow, set[str]] = defaultdict(set)
        self._skipping: dict[NetRow, set[str]] = defaultdict(set)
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
        The rows, for `apply`. It trusts the journal's value for a trigger's column that starts where the real one is.

        Where the choice skips an operation, that value includes the skipped one's part. So it is given a start that no
        real value has, and the triggers' own count stands.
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

    def leave_out(self, row: NetRow) -> None:
        self._left_out.add(row)

    def leave_out_unwritable(self) -> bool:
        """Drop the rows whose conflict keeps them from being written at all, and say whether there were any."""
        self._left_out |= self._unwritable
        return bool(self._unwritable)

    def keep_productions(self, row: NetRow, column: str) -> None:
        """Do not write this column of an updated row."""
        self._kept[row].add(column)
        del row.after[column]
        row.before.pop(column, None)
        row.direct = [name for name in row.direct if name != column]

    def clash(self, kind: str, row: NetRow, what: str, **values: Any) -> Clash:
        """`what` completes a sentence that starts with the row's name."""
        if kind != "changed":
            self._unwritable.add(row)
        name = row_name(self.tables[row.table], row.key)
        return Clash(kind, self.masker.text(f"{name} {what}"), name, tuple(self._writers[row]), **values)
