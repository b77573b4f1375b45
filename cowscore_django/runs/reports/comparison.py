"""Compare two runs, task by task. A trial that is an error or pending in either run is left out of both."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from cowscore_django.errors import CowscoreError
from cowscore_django.models import Run
from cowscore_django.runs.reports import statistics
from cowscore_django.runs.reports.results import TrialResult, by_task, results_of
from cowscore_django.scoring.report.texts import percent

_ROUNDING = 1e-9
_LEVEL = 0.05


@dataclass(frozen=True)
class ComparedTrials:
    """The trials of one task in one of the two runs."""

    results: list[TrialResult]

    @property
    def overall(self) -> float:
        return fmean(result.measure("overall") for result in self.results)

    @property
    def passed(self) -> int:
        return sum(result.passed for result in self.results)

    @property
    def pass_rate(self) -> float:
        return self.passed / len(self.results)

    @property
    def worst(self) -> TrialResult:
        return min(self.results, key=lambda result: (result.passed, result.measure("overall")))


@dataclass(frozen=True)
class TaskComparison:
    task: str
    a: ComparedTrials
    b: ComparedTrials

    @property
    def difference(self) -> float:
        difference = self.b.overall - self.a.overall
        return difference if abs(difference) > _ROUNDING else 0.0

    def only_passed_in(self, side: str) -> int:
        """Among the trials with the same number, and so the same instance."""
        own, other = (self.a, self.b) if side == "a" else (self.b, self.a)
        failed = {result.trial.number for result in other.results if not result.passed}
        return sum(result.passed and result.trial.number in failed for result in own.results)

    @property
    def is_broken(self) -> bool:
        return self.a.pass_rate == 1 and self.b.pass_rate < 1

    @property
    def change(self) -> str:
        """
        Pass rates decide, and scores only break a tie, because a wrong answer fails a trial without lowering its score.
        """
        moved = self.b.pass_rate - self.a.pass_rate or self.difference
        return "regressed" if moved < 0 else "improved" if moved > 0 else "same"


@dataclass(frozen=True)
class ExcludedTrial:
    task: str
    trial: int
    reason: str


class RunComparison:
    def __init__(self, a: Run, b: Run) -> None:
        self.a, self.b = a, b
        self.tasks: list[TaskComparison] = []
        self.left_out: list[ExcludedTrial] = []
        first, second = (by_task(results_of(run.trials.all())) for run in (a, b))
        for slug in sorted(first.keys() | second.keys()):
            self._pair(slug, first.get(slug, []), second.get(slug, []))
        if not self.tasks:
            raise CowscoreError(f"Runs {a.label!r} and {b.label!r} have no task with a scored trial in both.")
        self.tasks.sort(key=lambda task: (("regressed", "improved", "same").index(task.change), -abs(task.difference)))
        self.pairs = sum(min(len(task.a.results), len(task.b.results)) for task in self.tasks)
        self.overall_a = fmean(task.a.overall for task in self.tasks)
        self.overall_b = fmean(task.b.overall for task in self.tasks)
        self.difference = statistics.difference([task.difference for task in self.tasks])
        self.pass_difference = statistics.difference([task.b.pass_rate - task.a.pass_rate for task in self.tasks])
        self.pass_rate_a, self.pass_rate_b = (fmean(getattr(task, s).pass_rate for task in self.tasks) for s in "ab")
        self.lost, self.gained = (sum(task.only_passed_in(side) for task in self.tasks) for side in "ab")
        self.p_value = statistics.paired_test(max(self.lost, self.gained), min(self.lost, self.gained))

    def _pair(self, slug: str, first: list[TrialResult], second: list[TrialResult]) -> None:
        """Add one task to the comparison. Trials are paired by number, and a pair with an unscored half is left out."""
        lost = {}
        for run, own, other in ((self.a, first, second), (self.b, second, first)):
            for result in own:
                if not other:
                    lost[result.trial.number] = f"Only {run.label} has this task."
                elif not result.counts:
                    lost[result.trial.number] = f"In {run.label}: {result.reason or 'not run yet.'}"
        a, b = ([result for result in own if result.trial.number not in lost] for own in (first, second))
        if a and b:
            self.tasks.append(TaskComparison(slug, ComparedTrials(a), ComparedTrials(b)))
        else:
            lost.update({result.trial.number: "The other run has no such trial." for result in a + b})
        self.left_out += [ExcludedTrial(slug, number, reason) for number, reason in sorted(lost.items())]

    @property
    def pass_verdict(self) -> str:
        return "cannot_tell" if self.p_value >= _LEVEL else "worse" if self.lost > self.gained else "better"

    @property
    def overall_verdict(self) -> str:
        return "better" if self.difference.low > 0 else "worse" if self.difference.high < 0 else "cannot_tell"

    @property
    def verdict(self) -> str:
        """The pass rate decides. Where it cannot, the mean score may, unless the two point opposite ways."""
        leaning = "worse" if self.lost > self.gained else "better" if self.gained > self.lost else self.overall_verdict
        if self.pass_verdict == "cannot_tell" and leaning == self.overall_verdict:
            return self.overall_verdict
        return self.pass_verdict

    @property
    def regression(self) -> str:
        """Why `--fail-on-regression` fails, if it does."""
        reasons = ["The paired test finds the pass rate worse."] * (self.pass_verdict == "worse")
        if broken := [task.task for task in self.tasks if task.is_broken]:
            reasons.append(f"Passed every time before, and fail now: {', '.join(broken)}.")
        return " ".join(reasons)

    @property
    def pass_sentence(self) -> str:
        return (
            f"Pass rate {percent(self.pass_rate_a)} → {percent(self.pass_rate_b)}. Of {self.pairs} paired trials, "
            f"{self.lost} stopped passing and {self.gained} started (p = {self.p_value:.3f})."
        )

    @property
    def sentence(self) -> str:
        if self.verdict != "cannot_tell":
            return f"{self.b.label} is {self.verdict} than {self.a.label}."
        return "The data cannot tell which is better. More tasks help most."

    def changed(self, change: str) -> list[TaskComparison]:
        return [task for task in self.tasks if task.change == change]

    def as_json(self) -> dict[str, Any]:
        return {
            "a": self.a.label,
            "b": self.b.label,
            "difference": self.difference.value,
            "interval": self.difference.interval,
            "verdict": self.verdict,
            "overall_a": self.overall_a,
            "overall_b": self.overall_b,
            "pass_rate_difference": self.pass_difference.value,
            "pass_rate_interval": self.pass_difference.interval,
            **{name: getattr(self, name) for name in ("pass_rate_a", "pass_rate_b", "pass_verdict", "overall_verdict")},
            **{name: getattr(self, name) for name in ("lost", "gained", "p_value")},
            "regression": self.regression or None,
            "pairs": self.pairs,
            "left_out": len(self.left_out),
            "regressed": [task.task for task in self.changed("regressed")],
            "improved": [task.task for task in self.changed("improved")],
            "tasks": [
                {"task": task.task, "a": task.a.overall, "b": task.b.overall, "difference": task.difference}
                for task in self.tasks
            ],
            "left_out_trials": [vars(trial) for trial in self.left_out],
        }
