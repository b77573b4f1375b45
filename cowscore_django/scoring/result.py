"""Score an attempt: compare it with each alternative, keep the best, and explain it."""

import gc
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.values import decode_all
from cowscore_django.scoring.diagnosis import conduct
from cowscore_django.scoring.diagnosis.verdicts import Judge, Judgement, owners
from cowscore_django.scoring.inputs.attempt import Attempt
from cowscore_django.scoring.inputs.goal import Goal
from cowscore_django.scoring.inputs.outcome import Outcome
from cowscore_django.scoring.inputs.rules import Layouts, Rules
from cowscore_django.scoring.matching.comparison import OutcomeComparison, compare
from cowscore_django.scoring.matching.figures import Figures, efficiency
from cowscore_django.scoring.matching.items import STATES
from cowscore_django.scoring.report.excused import excused
from cowscore_django.scoring.report.feedback import describe_expectation, feedback
from cowscore_django.scoring.report.wording import Show, Wording

_WORST = 10


@dataclass(frozen=True)
class ScoreResult:
    """A score before it is stored. `models.scores` describes the fields."""

    passed: bool
    figures: Figures
    efficiency: float
    feedback: str
    first_wrong: int | None
    reference: int | None  # the index of the alternative that counted
    operations: dict[int, Judgement]
    expectations: list[dict[str, Any]]
    diagnosis: dict[str, Any]
    comparison: OutcomeComparison
    wording: Wording

    def excused(self) -> list[dict[str, str]]:
        return excused(self.comparison, self.wording)

    def rows(self) -> Iterator[dict[str, Any]]:
        for state in STATES:
            yield from (self.wording.row(item) for item in self.comparison.items if item.state == state)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Scoring builds many objects and frees none, so garbage collection would double its time for nothing."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


@_collector_paused()
def score(
    attempt: Attempt,
    references: Sequence[Attempt] = (),
    goal: Goal | None = None,
    rules: Rules | None = None,
    show: Show = decode_all,
) -> ScoreResult:
    """A pure function of its arguments. Among equally good references, the first counts."""
    goal, rules = goal or Goal(), rules or Rules()
    rules = replace(rules, ignore=rules.ignore | Selectors(goal.ignore), compare=goal.compare)
    layouts = Layouts(rules, attempt, *references)
    agent = Outcome(attempt, layouts)
    outcomes: list[Outcome | None] = [Outcome(reference, layouts) for reference in references] or [None]
    comparisons = (compare(agent, outcome, goal) for outcome in outcomes)
    index, best = max(enumerate(comparisons), key=lambda pair: (pair[1].passed, pair[1].figures.overall))

    judge = Judge(best)
    judgements = judge.judgements
    conduct.judge(best, judgements)
    names = references[index].names | attempt.names if references else attempt.names
    wording = Wording(names, show, best.reference.clock if best.reference else None, agent)
    verdicts = Counter(judgement.verdict for number, judgement in judgements.items() if number not in judge.tolerated)
    used = verdicts["helpful"] + verdicts["harmful"] + verdicts["wasted"]
    needed = len(best.reference.moved) if best.reference else None if used else best.figures.missing
    return ScoreResult(
        passed=best.passed,
        figures=best.figures,
        efficiency=efficiency(needed, used, verdicts["wasted"]),
        feedback=feedback(best, judgements, wording),
        first_wrong=None if best.passed else _first_wrong(judgements),
        reference=index if references else None,
        operations=judgements,
        expectations=[
            {"name": r.expectation.name, "met": r.met, "detail": describe_expectation(r)} for r in best.expectations
        ]
        + [result.as_json() for result in best.emails],
        diagnosis=_diagnosis(best, judgements),
        comparison=best,
        wording=wording,
    )


def _first_wrong(judgements: dict[int, Judgement]) -> int | None:
    """A lasting mistake, or the read that led to one; otherwise the first write that came to nothing."""
    lasting = [
        number
        for number, j in judgements.items()
        if j.verdict == "harmful" or j.has("order", *conduct.KINDS) or any(found.get("misled") for found in j.findings)
    ]
    fruitless = [
        number
        for number, j in judgements.items()
        if j.recovery in ("gave_up", "repeated") or j.has("ignored_field", "no_change")
    ]
    return min(lasting or fruitless, default=None)


def _diagnosis(comparison: OutcomeComparison, judgements: dict[int, Judgement]) -> dict[str, Any]:
    def having(kind: str) -> list[int]:
        return [number for number, judgement in judgements.items() if judgement.has(kind)]

    last_help = max((number for number, j in judgements.items() if j.verdict == "helpful"), default=0)
    recoveries = Counter(judgement.recovery for judgement in judgements.values() if judgement.recovery)
    rows = [row for row in comparison.agent.rows if row.action]
    harmful = [number for number, judgement in judgements.items() if judgement.verdict == "harmful"]
    return {
        "reads": {
            "total": sum(judgement.verdict == "read" for judgement in judgements.values()),
            "repeated": having("repeated_read"),
            "empty": having("empty_search"),
            "gave_up": not comparison.passed and max(having("empty_search"), default=0) > last_help,
        },
        "errors": {"failed": recoveries.total(), **{n: recoveries[n] for n in ("recovered", "repeated", "gave_up")}},
        "integrity": [
            {"operation": number, "constraint": found["constraint"], "sqlstate": found["sqlstate"]}
            for number, judgement in judgements.items()
            for found in judgement.findings
            if found["kind"] == "constraint"
        ],
        "order": [vars(violation) for violation in comparison.order_violations],
        "impact": {
            "rows": len(rows),
            "users": len(owners(rows)),
            "weighted": sum(row.layout.weight for row in rows),
            "harm": sum(item.layout.weight for item in comparison.items if item.blamed),
            "worst": sorted(harmful, key=lambda n: (-judgements[n].harm, judgements[n].utility))[:_WORST],
        },
    }
