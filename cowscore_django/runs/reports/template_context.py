"""The context of the templates that the admin and the HTML report share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cowscore_django.models import Trial
from cowscore_django.runs.reports.statistics import Estimate
from cowscore_django.runs.reports.summary import RunSummary
from cowscore_django.runs.reports.tool_surface import FaultExample, ToolSurface
from cowscore_django.scoring.report.texts import percent

_MAX_ENDPOINTS = 30


@dataclass(frozen=True)
class ReportLinks:
    """Builds links: to admin pages in the admin, and to anchors in the HTML report."""

    trial: Callable[[Trial], str]
    operation: Callable[[str, int], str]


def run_context(summary: RunSummary, links: ReportLinks) -> dict[str, Any]:
    surface = ToolSurface(summary)
    trials = {str(result.trial.session_id): result.trial for result in summary.results}

    def link(example: FaultExample) -> str:
        number = example.operation
        return links.operation(example.session, number) if number else links.trial(trials[example.session])

    width = max((len(task.results) for task in summary.tasks), default=0)
    worst_first = sorted(summary.tasks, key=lambda task: (task.passed / len(task.results), task.mean() or 0))
    return {
        "run": summary.run,
        "summary": summary,
        "pass_rate": percent(summary.pass_rate),
        "notes": _notes(summary),
        "numbers": range(1, width + 1),
        "heat_map": [
            {
                "task": task,
                "cells": [(result, links.trial(result.trial)) for result in task.results],
                "blanks": range(width - len(task.results)),
            }
            for task in worst_first
        ],
        "means": [bar(name, estimate) for name, estimate in summary.means.items()],
        "reliability": [
            bar(name, estimate)
            for k, at_least_one, every in summary.reliability
            for name, estimate in ([(f"pass@{k}", at_least_one), (f"pass^{k}", every)] if k > 1 else [("pass", every)])
        ],
        "errors": [(reason, results, links.trial(results[0].trial)) for reason, results in summary.error_reasons],
        "surface": surface,
        "endpoints": [
            (
                endpoint,
                [(example, link(example)) for example in endpoint.examples],
            )
            for endpoint in surface.troubled[:_MAX_ENDPOINTS]
        ],
        "other_endpoints": surface.troubled[_MAX_ENDPOINTS:] + surface.sound,
    }


def _notes(summary: RunSummary) -> dict[str, str]:
    overall = summary.means.get("overall")
    return {
        "rate": f"95% interval {percent(summary.rate.low)} to {percent(summary.rate.high)}",
        "overall": f"95% interval {overall.low:.2f} to {overall.high:.2f}" if overall else "",
        "passed": f"of {summary.trials}; tasks: {len(summary.tasks)}",
        "failed": f"{summary.crashed} crashed, {summary.timed_out} timed out",
    }


def bar(name: str, estimate: Estimate, floor: float = 0) -> dict[str, Any]:
    """
    An estimate as a bar on a scale from `floor` to 1. Positions are strings, because a template would localise a float,
    and SVG cannot read a decimal comma.
    """
    places = {key: f"{100 * (value - floor) / (1 - floor):.2f}%" for key, value in vars(estimate).items()}
    return {"name": name, "estimate": estimate, "at": places, "signed": floor < 0}
