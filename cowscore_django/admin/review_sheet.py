"""What the review page shows of a session: its operations, each with its needs and its changes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cowscore_django.host.links import net_without_readded
from cowscore_django.host.names import row_name
from cowscore_django.host.secrets import secret_columns, shown
from cowscore_django.host.soft_deletes import action_of
from cowscore_django.models import AuditEntry, Effect, Operation, OperationScore, Release, Session
from cowscore_django.promotion.dependencies import dependencies
from cowscore_django.promotion.promote import UNDECIDED, experiment
from cowscore_django.promotion.results import Need
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table
from cowscore_django.scoring import storage

# An operation depends only on earlier ones, so a long session can be reviewed one page at a time.
_MOST_OFFERED = 200
_MOST_ROWS = 10
_MOST_SETTLED_ROWS = 3
_SHEET_ROWS = 200  # past this, each operation shows fewer of its rows, down to one


@dataclass(frozen=True)
class OperationCard:
    operation: Operation
    offered: bool
    verdict: str
    summary: str
    needs: list[Need]
    rows: list[dict[str, Any]]
    more_rows: int
    effects: list[Effect]


class ReviewSheet:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.work = Work(session)
        self.undecided = session.status in UNDECIDED
        self.experiment = experiment(session)
        waiting = [step.number for step in self.work.waiting] if self.undecided else []
        self.offered = set(waiting[:_MOST_OFFERED])
        self.later = len(waiting) - len(self.offered)
        self._names = storage.names_for(session)

    def ticked(self, boxes: Iterable[str]) -> set[int]:
        return {int(box) for box in boxes if box.isdecimal() and len(box) < 10}

    @cached_property
    def lines(self) -> list[OperationCard]:
        needs = dependencies(self.work) if self.offered else {}
        scores = OperationScore.objects.filter(operation__session=self.session)
        verdicts = dict(scores.values_list("operation__number", "verdict"))
        others = [
            s for s in self.work.steps.values() if s.rejected or (s.substantial and not (self.undecided and s.pending))
        ]
        shown_too = {step.number for step in others[-_MOST_OFFERED:]}
        steps = [step for number, step in self.work.steps.items() if number in self.offered or number in shown_too]
        rows = {step.number: self._rows(step) for step in steps}
        fitting = (n for n in range(_MOST_ROWS, 1, -1) if sum(min(n, len(r)) for r in rows.values()) <= _SHEET_ROWS)
        most = next(fitting, 1)
        return [self._line(s, rows[s.number], most, verdicts.get(s.number, ""), needs.get(s.number, [])) for s in steps]

    @property
    def reads(self) -> int:
        return sum(not (step.substantial or step.rejected) for step in self.work.steps.values())

    @cached_property
    def decisions(self) -> list[AuditEntry]:
        entries = AuditEntry.objects.filter(session_id=self.session.pk).defer("changes")
        return list(entries.exclude(event__in=["did", "attempted"]).order_by("-at", "-id")[:_MOST_OFFERED])[::-1]

    @cached_property
    def unreleased(self) -> int:
        return Release.objects.filter(session=self.session).count()

    def _rows(self, step: WorkStep) -> list[NetRow]:
        """Ignored rows come last. They are shown because they are promoted too."""
        return sorted(net_without_readded(step.changes, self.work.tables), key=lambda row: not self.work.counts(row))

    def _line(self, step: WorkStep, rows: list[NetRow], most: int, verdict: str, needs: list[Need]) -> OperationCard:
        offered = step.number in self.offered
        most = most if offered else min(most, _MOST_SETTLED_ROWS)
        return OperationCard(
            operation=step.operation,
            offered=offered,
            verdict="" if step.rejected else verdict,
            summary=self.work.in_words([step]),
            needs=needs,
            rows=[self._row(row) for row in rows[:most]],
            more_rows=max(0, len(rows) - most),
            effects=[
                e for e in step.effects if e.kind != "cache" and e.state not in ("ran", "retried", "dropped", "private")
            ],
        )

    def _row(self, row: NetRow) -> dict[str, Any]:
        table = self.work.tables[row.table]
        before, after = self._named(table, row.before), self._named(table, row.after)
        present = row.after or row.before
        columns = [
            column
            for column in table.columns
            if column.name in present
            and (
                row.action == "update"
                or (column.name not in table.key and present[column.name] not in (None, "", "{}"))
            )
        ]
        link = row.action != "update" and len(columns) == 2 and all(column.references for column in columns)
        ends = " – ".join(str((after or before)[column.name]) for column in columns) if link else ""
        return {
            "link": link,
            "action": action_of(table, row),
            "updated": row.action == "update",
            "row": row_name(table, row.key),
            "name": ends or self._names.row(row.table, row.key),
            "bookkeeping": not self.work.counts(row),
            "fields": [(c.field or c.name, before.get(c.name), (after or before).get(c.name)) for c in columns],
        }

    def _named(self, table: Table, values: Values) -> dict[str, Any]:
        result = shown(table, values)
        for column in values.keys() - secret_columns(table):
            if name := self._names.target(table, column, values[column]):
                result[column] = f"{name} ({result[column]})"
        return result
