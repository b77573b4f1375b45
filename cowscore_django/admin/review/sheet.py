"""What the review page shows of a session: its net effect, its effects, and its operations with their needs."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from cowscore_django.admin.review.effects import EffectCard, EffectStates
from cowscore_django.admin.shown_rows import shown_row
from cowscore_django.models import AuditEntry, Operation, OperationScore, Session
from cowscore_django.promotion.dependencies import dependencies
from cowscore_django.promotion.promote import UNDECIDED, experiment
from cowscore_django.promotion.results import Need, numbered
from cowscore_django.promotion.wording.conflicts import ConflictWords
from cowscore_django.promotion.wording.documents import named_document
from cowscore_django.promotion.wording.lines import NetEffect
from cowscore_django.promotion.wording.names import RowNames
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.rows.net import NetRow

# An operation depends only on earlier ones, so a long session can be reviewed one page at a time.
_MOST_OFFERED = 200
_MOST_LINES = 12
_MOST_ROWS = 5  # under one line
_MOST_EFFECTS = 12


@dataclass(frozen=True)
class OperationCard:
    operation: Operation
    offered: bool
    verdict: str
    headline: str
    needs: list[tuple[int, str]]  # an operation, and why


class ReviewSheet:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.work = Work(session)
        self.undecided = session.status in UNDECIDED
        self.experiment = experiment(session)
        waiting = [step.number for step in self.work.waiting] if self.undecided else []
        self.offered = set(waiting[:_MOST_OFFERED])
        self.later = len(waiting) - len(self.offered)

    @cached_property
    def names(self) -> RowNames:
        changes = (change for step in self.work.steps.values() for change in step.changes)
        return RowNames(self.session, self.work.tables, changes, live=True)

    @cached_property
    def words(self) -> ConflictWords:
        return ConflictWords(self.work, self.names)

    @cached_property
    def needs(self) -> dict[int, list[Need]]:
        return dependencies(self.work, max(self.offered)) if self.offered else {}

    @property
    def first_ticks(self) -> set[int]:
        """None once a part has been promoted: what is left is what someone chose to leave."""
        return set() if any(step.operation.promoted_at for step in self.work.steps.values()) else self.offered

    def choice(self, ticked: Collection[int]) -> list[int] | None:
        """Ticking every box also promotes operations that only wrote bookkeeping, which have no box of their own."""
        return None if set(ticked) == {step.number for step in self.work.waiting} else sorted(ticked)

    def steps(self, numbers: Collection[int] | None) -> list[WorkStep]:
        """Without numbers: all that is left to decide, or once nothing is, all that the agent did."""
        steps = self.work.steps.values()
        if numbers is not None:
            return [step for step in steps if step.number in numbers]
        return [step for step in steps if (step.pending if self.offered else not step.rejected)]

    def net_effect(self, numbers: Collection[int] | None) -> dict[str, Any]:
        steps = self.steps(numbers)
        net, cards = NetEffect(self.work, steps, self.names), self.effects(steps)
        told = [card for card in cards if not (card.bookkeeping or card.in_outbox)]
        return {
            "of": "" if numbers is None else numbered(numbers),
            "query": "" if numbers is None else f"?operations={','.join(map(str, sorted(numbers)))}",
            "lines": [
                (line, [self.row(row) for row in line.rows[:_MOST_ROWS]], max(0, len(line.rows) - _MOST_ROWS))
                for line in net.lines(_MOST_LINES)
            ],
            "rest": net.rest(_MOST_LINES),
            "rows": len(net.rows),
            "bookkeeping": net.bookkeeping_in_words(),
            "effects": told[:_MOST_EFFECTS],
            "more_effects": max(0, len(told) - _MOST_EFFECTS),
            "quiet_effects": sum(card.bookkeeping and card.effect.state != "private" for card in cards),
        }

    def row(self, row: NetRow, bookkeeping: bool = False) -> dict[str, Any]:
        return shown_row(named_document(self.work.tables[row.table], row, self.names), bookkeeping)

    def effects(self, steps: Iterable[WorkStep]) -> list[EffectCard]:
        return [self._states.card(step, effect) for step in steps for effect in step.effects]

    @cached_property
    def unsent(self) -> list[EffectCard]:
        """What has been promoted, and is still in the outbox."""
        return [card for card in self.effects(self.work.steps.values()) if card.in_outbox]

    @property
    def stuck(self) -> int:
        return sum(card.stuck for card in self.unsent)

    @cached_property
    def operations(self) -> list[OperationCard]:
        scores = OperationScore.objects.filter(operation__session=self.session)
        verdicts = dict(scores.values_list("operation__number", "verdict"))
        others = [
            s for s in self.work.steps.values() if s.rejected or (s.substantial and not (self.undecided and s.pending))
        ]
        listed = self.steps(self.offered | {step.number for step in others[-_MOST_OFFERED:]})
        return [
            OperationCard(
                operation=step.operation,
                offered=step.number in self.offered,
                verdict="" if step.rejected else verdicts.get(step.number, ""),
                headline=self._headline(step) if len(listed) > 1 or step.rejected else "",
                needs=[(need.needs, self.words.prose(need.reason)) for need in self.needs.get(step.number, [])],
            )
            for step in listed
        ]

    @property
    def reads(self) -> int:
        return sum(not (step.substantial or step.rejected) for step in self.work.steps.values())

    @cached_property
    def decisions(self) -> list[tuple[AuditEntry, str]]:
        """Each with what it was about. The operations of one promotion have an entry each, and are one decision."""
        entries = AuditEntry.objects.filter(session_id=self.session.pk).defer("changes", "effects", "asked")
        latest = list(entries.exclude(event__in=["did", "attempted"]).order_by("-at", "-id")[:_MOST_OFFERED])[::-1]
        found = []
        for _, same in groupby(latest, lambda e: (e.reviewer, e.comment) if e.event == "promoted" else e.pk):
            first, *others = same
            numbers = [entry.number for entry in (first, *others) if entry.number and entry.event == "promoted"]
            found.append((first, numbered(numbers) if numbers else first.headline or self.words.prose(first.summary)))
        return found

    @cached_property
    def _states(self) -> EffectStates:
        return EffectStates(self.session)

    def _headline(self, step: WorkStep) -> str:
        held = [str(card.effect) for card in self.effects([step]) if not card.bookkeeping]
        return NetEffect(self.work, [step], self.names).headline(2) or "\n".join(held[:2])


def numbers_in(texts: Iterable[str]) -> set[int]:
    """Operation numbers from a form or a query. Anything else is passed over."""
    parts = (part for text in texts for part in text.split(","))
    return {int(part) for part in parts if part.isdecimal() and len(part) < 10}
