"""A run's figures. An error or an unfinished trial is never a pass, and is left out of the mean scores."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from cowscore_django.effects.uncontained import Uncontained, among
from cowscore_django.models import Effect, Run
from cowscore_django.runs.reports import statistics
from cowscore_django.runs.reports.results import MEASURES, TrialResult, by_task, results_of
from cowscore_django.runs.reports.statistics import Estimate


@dataclass(frozen=True)
class TaskSummary:
    slug: str
    results: list[TrialResult]

    @property
    def passed(self) -> int:
        return sum(result.passed for result in self.results)

    @property
    def errors(self) -> int:
        return sum(result.status == "error" for result in self.results)

    def mean(self, measure: str = "overall") -> float | None:
        figures = [result.measure(measure) for result in self.results if result.counts]
        return fmean(figures) if figures else None

    @property
    def reason(self) -> str:
        """The commonest reason why its trials did not pass."""
        reasons = Counter(result.why for result in self.results if result.reason)
        return max(reasons, key=reasons.__getitem__, default="")


class RunSummary:
    def __init__(self, run: Run, *, output: bool = False) -> None:
        self.run = run
        self.results = results_of(run.trials.all(), output=output)
        self.tasks = [TaskSummary(slug, results) for slug, results in by_task(self.results).items()]
        statuses = Counter(result.status for result in self.results)
        self.trials = len(self.results)
        self.passed, self.errors, self.pending = statuses["passed"], statuses["error"], statuses["pending"]
        self.crashed, self.timed_out = statuses["crashed"], statuses["timed_out"]
        self.failed = statuses["failed"] + self.crashed + self.timed_out
        self.pass_rate = self.passed / self.trials if self.trials else 0.0

    def __repr__(self) -> str:
        """What pytest shows when an assertion on it fails."""
        lines = [f"{r.task} #{r.trial.number} {r.status}: {r.reason}" for r in self.results if not r.passed]
        return f"<{'; '.join([f'{self.passed} of {self.trials} passed', *lines[:10]])}>"

    @cached_property
    def rate(self) -> Estimate:
        """The pass rate over all trials, with its interval."""
        if not self.tasks:
            return Estimate(0, 0, 1)
        # The interval weighs tasks equally, and the rate weighs trials equally. If tasks have different numbers of
        # trials, the rate can fall outside the interval, so the interval is widened to include it.
        tasks = statistics.mean([task.passed / len(task.results) for task in self.tasks])
        return Estimate(self.pass_rate, min(tasks.low, self.pass_rate), max(tasks.high, self.pass_rate))

    @cached_property
    def means(self) -> dict[str, Estimate]:
        found = {name: [mean for task in self.tasks if (mean := task.mean(name)) is not None] for name in MEASURES}
        return {name: statistics.mean(figures) for name, figures in found.items() if figures}

    @property
    def overall(self) -> float | None:
        return self.means["overall"].value if self.means else None

    @cached_property
    def pass_k(self) -> dict[int, Estimate]:
        return self._by_k(statistics.pass_all)

    @cached_property
    def pass_at_k(self) -> dict[int, Estimate]:
        return self._by_k(statistics.pass_at)

    def _by_k(self, chance: Callable[[int, int, int], float]) -> dict[int, Estimate]:
        counts = [(task.passed, len(task.results)) for task in self.tasks]
        most = min((trials for _, trials in counts), default=0)
        return {k: statistics.mean([chance(k, *count) for count in counts]) for k in range(1, most + 1)}

    @property
    def reliability(self) -> list[tuple[int, Estimate, Estimate]]:
        """k, pass@k and pass^k, for a few values of k."""
        shown = [k for k in self.pass_k if k <= 5 or k in (10, 20, 50, len(self.pass_k))]
        return [(k, self.pass_at_k[k], self.pass_k[k]) for k in shown]

    @property
    def error_reasons(self) -> list[tuple[str, list[TrialResult]]]:
        grouped: dict[str, list[TrialResult]] = {}
        for result in self.results:
            if result.status == "error":
                grouped.setdefault(result.reason, []).append(result)
        return sorted(grouped.items(), key=lambda item: -len(item[1]))

    @cached_property
    def met_outside(self) -> list[TrialResult]:
        """Someone else did the task, or the agent's requests changed the real data."""
        found = set(self.run.trials.filter(session__findings__met_outside=True).values_list("pk", flat=True))
        return [result for result in self.results if result.trial.pk in found]

    @cached_property
    def uncontained(self) -> list[Uncontained]:
        return among(Effect.objects.filter(session__in=self.run.trials.values("session")))

    @cached_property
    def usage(self) -> dict[str, Any]:
        """Total seconds and tokens, over the trials that reported them. A total is None if no trial did."""
        names = ("seconds", "input_tokens", "output_tokens")
        known = {name: [v for r in self.results if (v := getattr(r.trial, name)) is not None] for name in names}
        return {name: sum(values) if values else None for name, values in known.items()}

    def as_json(self) -> dict[str, Any]:
        counts = ("trials", "passed", "failed", "crashed", "timed_out", "errors", "pending", "pass_rate")
        by_k = {"pass_k": self.pass_k, "pass_at_k": self.pass_at_k}
        return {
            "label": self.run.label,
            "agent": self.run.agent,
            "tasks": len(self.tasks),
            **{name: getattr(self, name) for name in counts},
            **{name: {str(k): chance.value for k, chance in chances.items()} for name, chances in by_k.items()},
            "means": {name: mean.value for name, mean in self.means.items()},
            "intervals": {
                "pass_rate": self.rate.interval,
                **{name: {str(k): chance.interval for k, chance in chances.items()} for name, chances in by_k.items()},
                **{name: mean.interval for name, mean in self.means.items()},
            },
            **self.usage,
            "met_outside": [str(result.trial) for result in self.met_outside],
            "uncontained": [asdict(each) for each in self.uncontained],
            "results": [result.as_json() for result in self.results],
        }
