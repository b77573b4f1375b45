"""The result of each trial. It is read from the session's current score, so `cowscore score` changes reports too."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from cowscore_django.errors import CowscoreError
from cowscore_django.models import Run, Score, Session, Trial
from cowscore_django.spelling import nearest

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
    score: dict[str, Any]  # from score_copy(); empty for an error or a pending trial

    @property
    def task(self) -> str:
        return self.trial.task.slug

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def counts(self) -> bool:
        """Whether the trial counts in mean scores. An error or a pending trial says nothing about the agent."""
        return self.status not in ("error", "pending")

    @property
    def why(self) -> str:
        """The reason in one line. Of a score's feedback that is the second line, since the first is only a tally."""
        lines = self.reason.splitlines()
        return lines[min(self.status == "failed", len(lines) - 1)] if lines else ""

    def measure(self, name: str) -> float:
        """One of MEASURES. It is 0 if the agent crashed or timed out, even where changing nothing was right."""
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
    raise UnknownRun(f"There is no run {label!r}. " + (nearest(label, labels) or "Start one with `run`."))


def score_copy(score: Score) -> dict[str, Any]:
    """The parts of a score that a Trial keeps, so that reports still work after its session is pruned."""
    names = ("passed", *MEASURES, *COUNTS, "first_wrong", "feedback")
    return {name: getattr(score, name) for name in names} | {"operations": score.session.operation_count}


def results_of(trials: QuerySet[Trial], *, output: bool = False) -> list[TrialResult]:
    """Results in order of task and trial number. The agents' stdout and stderr are loaded only with `output`."""
    heavy = ["transcript", "task__definition", "task__prompt"]
    heavy += [f"session__{name}" for name in ("frozen_task", "findings", "schema", "answer", "transcript")]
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
        else TrialResult(trial, "failed", f"{score['feedback']}\n{trial.reason}".strip(), score)
    )
