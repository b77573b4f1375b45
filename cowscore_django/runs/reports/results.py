"""What each trial came to. Scores are read as they stand now, so `cowscore score` changes the reports too."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from django.db.models import QuerySet

from cowscore_django.errors import CowscoreError
from cowscore_django.models import Run, Score, Session, Trial

MEASURES = ("overall", "structure", "content", "precision", "recall", "f1", "efficiency")
COUNTS = ("matched", "wrong", "missing", "extra")
UNFINISHED = (Trial.Status.PENDING, Trial.Status.RUNNING)


class UnknownRun(CowscoreError):
    code, status = "unknown_run", 404


@dataclass(frozen=True)
class TrialResult:
    trial: Trial
    status: str  # passed, failed, crashed, timed_out, error or pending
    reason: str
    score: dict[str, Any]  # the session's own; empty where it has none that counts

    @property
    def task(self) -> str:
        return self.trial.task.slug

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def counts(self) -> bool:
        """It says something about the agent."""
        return self.status not in ("error", "pending")

    @property
    def why(self) -> str:
        """One line. A score's feedback opens with a tally, and the line after it names the row."""
        lines = self.reason.splitlines()
        return lines[min(self.status == "failed", len(lines) - 1)] if lines else ""

    def measure(self, name: str) -> float:
        """An agent that crashed or hung earns nothing, even at a task whose right outcome is to change nothing."""
        return float(self.score[name]) if self.status in ("passed", "failed") else 0.0

    @property
    def overall(self) -> float | None:
        return self.measure("overall") if self.counts else None

    def as_json(self) -> dict[str, Any]:
        trial = self.trial
        return {
            "task": self.task,
            "trial": trial.number,
            "session": str(trial.session_id) if trial.session_id else None,
            "status": self.status,
            "passed": self.passed,
            **{name: self.measure(name) if self.counts else None for name in MEASURES},
            **{name: self.score.get(name) for name in (*COUNTS, "operations", "first_wrong")},
            **{name: getattr(trial, name) for name in ("seconds", "input_tokens", "output_tokens", "exit_code")},
            "reason": self.reason,
        }


def get_run(label: str) -> Run:
    if label.isprintable() and (run := Run.objects.filter(label=label).first()):
        return run
    labels = list(Run.objects.values_list("label", flat=True)[:500])
    known = ", ".join(get_close_matches(label, labels, 3) or labels[:5])
    raise UnknownRun(f"There is no run {label!r}. " + (f"Did you mean: {known}?" if known else "Start one with `run`."))


def score_copy(score: Score) -> dict[str, Any]:
    names = ("passed", *MEASURES, *COUNTS, "first_wrong", "feedback")
    return {name: getattr(score, name) for name in names} | {"operations": score.session.operation_count}


def results_of(trials: QuerySet[Trial], *, output: bool = False) -> list[TrialResult]:
    """By task and number. The agents' output is large, so it is loaded only on request."""
    heavy = ["transcript", "task__definition", "task__prompt"]
    heavy += [f"session__{name}" for name in ("frozen_task", "findings", "schema", "answer")]
    heavy += [] if output else ["stdout", "stderr"]
    loaded = trials.select_related("task", "session__score").defer(*heavy).order_by("task__slug", "number")
    return [_result(trial) for trial in loaded]


def by_task(results: Iterable[TrialResult]) -> dict[str, list[TrialResult]]:
    grouped: dict[str, list[TrialResult]] = {}
    for result in results:
        grouped.setdefault(result.task, []).append(result)
    return grouped


def _result(trial: Trial) -> TrialResult:
    if trial.status in UNFINISHED:
        return TrialResult(trial, "pending", "", {})
    if trial.status == Trial.Status.ERRORED:
        return TrialResult(trial, "error", trial.reason, {})
    session = trial.session
    if session and session.status == Session.Status.ERRORED:
        return TrialResult(trial, "error", session.reason, {})
    score = score_copy(session.score) if session and hasattr(session, "score") else trial.score
    if not score:
        return TrialResult(trial, "error", "The trial has no score.", {})
    if trial.status != Trial.Status.COMPLETED:
        return TrialResult(trial, trial.status, trial.reason, score)
    return (
        TrialResult(trial, "passed", "", score)
        if score["passed"]
        else TrialResult(trial, "failed", score["feedback"], score)
    )
