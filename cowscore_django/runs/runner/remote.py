"""
The host's half of a remote run. The console script runs the agent, and all else happens here, as for a local one.

It takes no address and no command from its caller: a task's own requests are served by this deployment.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models.functions import Now

from cowscore_django.errors import BadRequest, NotOpen
from cowscore_django.models import Run, Trial
from cowscore_django.redaction import Masker
from cowscore_django.runs.agents.launcher import AgentResult
from cowscore_django.runs.agents.transcripts import clean_steps
from cowscore_django.runs.reports.results import UNFINISHED, results_of
from cowscore_django.runs.runner import claims
from cowscore_django.runs.runner.trials import TrialRun
from cowscore_django.transport.target import Target

Json = dict[str, Any]

_ENDINGS = (Trial.Status.COMPLETED, Trial.Status.CRASHED, Trial.Status.TIMED_OUT, Trial.Status.ERRORED)
_FIGURES = {"exit_code": (-255, 255), "seconds": (0, 10**7), "input_tokens": (0, 10**15), "output_tokens": (0, 10**15)}


@dataclass(frozen=True)
class Claim:
    trial: int
    ticket: UUID

    def require(self) -> Trial:
        if found := claims.held(self.trial, self.ticket).select_related("run", "task", "session").first():
            return found
        raise NotOpen("This trial has ended, or has been handed to someone else.")


def next_trial(run: Run, headers: Mapping[str, str], worker: str) -> Json:
    """Claim a pending trial and open its session. If that fails, it has `ended`. With none pending, `trial` is None."""
    claims.recover(run)
    target = Target.from_values(None, headers)
    for pk in run.trials.filter(status=Trial.Status.PENDING).values_list("pk", flat=True)[:300]:
        if not ((ticket := claims.offer(pk)) and claims.take(pk, ticket, Masker().text(worker)[:200])):
            continue
        work = TrialRun(Claim(pk, ticket).require(), ticket)
        with claims.renewed(pk, ticket), work.errors_recorded():
            if session := work.open(target):
                task = {"task": work.trial.task.slug, "name": str(work.trial), "prompt": session.asked}
                return {"trial": pk, "ticket": str(ticket), "session": str(session.pk), **task}
        work.settle()
        return {"trial": None, "ended": _ending(work.trial), "unfinished": _unfinished(run)}
    return {"trial": None, "unfinished": _unfinished(run)}


def record(claim: Claim, answer: str, fields: Json, escaped: bool) -> Json:
    work = TrialRun(claim.require(), claim.ticket)
    work.session, result = work.trial.session, AgentResult(answer, _checked(fields), escaped)
    with claims.renewed(claim.trial, claim.ticket), work.errors_recorded():
        work.score(result)
    work.settle()
    return {"ended": _ending(work.trial), "unfinished": _unfinished(work.trial.run)}


def _checked(fields: Json) -> Json:
    masker = Masker()
    if fields.get("status") not in _ENDINGS or not isinstance(steps := fields.get("transcript", []), list):
        raise BadRequest(f"A result has a status, which is one of {', '.join(_ENDINGS)}, and a list as its transcript.")
    checked: Json = {name: masker.text(str(fields.get(name, ""))) for name in ("status", "reason", "stdout", "stderr")}
    for name, (low, high) in _FIGURES.items():
        if (value := fields.get(name)) is not None and not (type(value) in (int, float) and low <= value <= high):
            raise BadRequest(f"A result's {name} is a number from {low} to {high}.")
        checked[name] = value
    return checked | {"transcript": clean_steps(steps, masker)}


def _ending(trial: Trial) -> Json:
    [result] = results_of(Trial.objects.filter(pk=trial.pk))
    return {"name": str(trial), "status": result.status}


def _unfinished(run: Run) -> int:
    if not (count := run.trials.filter(status__in=UNFINISHED).count()):
        Run.objects.filter(pk=run.pk, finished_at=None).update(finished_at=Now())
    return count
