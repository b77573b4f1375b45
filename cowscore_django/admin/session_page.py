"""What a session's page shows. It answers one question first: which operation went wrong, and why."""

from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.template.defaultfilters import pluralize
from django.urls import reverse

from cowscore_django.admin import access, timeline
from cowscore_django.admin.pages import page_of
from cowscore_django.models import ComparedRow, Operation, OperationScore, Reference, Score, Session, Trial
from cowscore_django.protocols import interpret, request_of
from cowscore_django.scoring.report.texts import figure
from cowscore_django.scoring.storage.bookkeeping import suspects_in
from cowscore_django.templatetags.charts import Point
from cowscore_django.templatetags.cowscore_admin import short_id, tone

ADOPTABLE = (Session.Status.FINISHED, Session.Status.SCORED, Session.Status.PROMOTED)

_ROWS_PER_PAGE = 25
_WORST = 5


def listed(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Only what a row of a list shows: sessions, tasks and scores all have large JSON columns."""
    return sessions.select_related("task", "score").only(
        *("role", "agent", "status", "created_at", "operation_count", "change_count", "task__slug"),
        *("score__passed", "score__overall", "score__first_wrong", "score__stale"),
    )


def with_standing(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """For `as_reference`."""
    rows = Reference.objects.filter(session=OuterRef("pk"))
    return sessions.annotate(is_marked=Exists(rows), is_current=Exists(rows.filter(retired_at=None, failure="")))


def as_reference(session: Any) -> tuple[str, str] | None:
    """The text and colour of a badge, for a session that is or was a reference."""
    if session.role != Session.Role.REFERENCE:
        if session.is_current:
            return "adopted as reference", "info"
        return ("former reference", "quiet") if session.is_marked else None
    if session.status == Session.Status.OPEN:
        return "recording", "info"
    if session.is_marked and not session.is_current:
        return "former reference", "quiet"
    has_failed = hasattr(session, "score") and not session.score.passed
    if session.task_id and session.status in ADOPTABLE and not has_failed:
        return "reference in use", "info"
    return "reference", "quiet"


def load(pk: UUID) -> Session:
    sessions = Session.objects.select_related("task", "score").defer("findings", "task__definition")
    return get_object_or_404(with_standing(sessions), pk=pk)


def title(session: Session) -> str:
    who = session.agent or f"Session {short_id(session.pk)}"
    return f"{who} on {session.task.slug}" if session.task else who


def context(request: HttpRequest, session: Session) -> dict[str, Any]:
    score: Score | None = getattr(session, "score", None)
    trials = Trial.objects.filter(session=session).defer("stdout", "stderr")
    trial = trials.first() if access.may(request, access.VIEW_RUNS) else None
    steps = trial.transcript if trial else session.transcript
    shown = {
        "session": session,
        "score": score,
        "as_reference": as_reference(session),
        "may": access.abilities(request),
        "prompt": session.frozen_task.get("prompt") or (session.task.prompt if session.task else ""),
        "adoptable": session.status in ADOPTABLE or (session.status == "errored" and bool(session.operation_count)),
        "trial": trial,
        "steps": steps,
        "transcript": bool(steps or (trial and trial.reason)),
        "timeline": timeline.build(request, session),
    }
    if score is None:
        return shown
    operations = OperationScore.objects.filter(operation__session=session)
    worst = score.diagnosis.get("impact", {}).get("worst", [])[:_WORST]
    blamed = Operation.objects.filter(session=session, number=score.first_wrong or 0)
    culprit = blamed.defer("response_body", "statements").first()
    called = str(interpret(request_of(culprit))) if culprit else ""
    return shown | {
        "culprit": culprit,
        "culprit_name": called,
        "feedback": _feedback(score, culprit, called),
        "warnings": [warning for warning in score.warnings if not suspects_in(warning)],
        "suspects": next(filter(None, map(suspects_in, score.warnings)), []),
        "notes": {name: _rows(getattr(score, name), name) for name in ("matched", "wrong", "extra", "missing")},
        "points": _running_score(request, session, operations),
        "worst": operations.filter(operation__number__in=[0, *worst])
        .order_by("-harm", "operation__number")
        .values("operation__number", "rows", "users"),
        **_comparison(request, score),
    }


def _feedback(score: Score, culprit: Operation | None, called: str) -> list[str]:
    """The heading names the operation at fault, so the lines under it leave that out."""
    lines = [line for line in score.feedback.splitlines() if line not in score.warnings]  # those have their own box
    for index, line in enumerate(lines[1:], 1):
        if not culprit or not line.startswith(named := f"Operation {culprit.number} ({called}) "):
            break
        lines[index] = f"It {line.removeprefix(named)}"
    return lines


def _rows(count: int, state: str) -> str:
    return f"{count or 'no'} row{pluralize(count)} {state}"


def _running_score(request: HttpRequest, session: Session, operations: QuerySet[OperationScore]) -> list[Point]:
    steps = list(
        operations.order_by("operation__number").values_list("operation__number", "verdict", "running", "utility")
    )
    if not steps:
        return []
    # One `reverse` for up to 2,000 points.
    site = request.resolver_match.namespace if request.resolver_match else None
    base = reverse("admin:cowscore_operation", args=[session.pk, 0], current_app=site).removesuffix("0/")
    start = steps[0][2] - steps[0][3]
    return [Point(start, "start", "quiet", f"Before any operation: {figure(start)}")] + [
        Point(
            running, str(number), tone(verdict), f"Operation {number}, {verdict}: {figure(running)}", f"{base}{number}/"
        )
        for number, verdict, running, _ in steps
    ]


def _comparison(request: HttpRequest, score: Score) -> dict[str, Any]:
    counts = {
        "wrong": score.wrong,
        "missing": score.missing,
        "extra": score.extra,
        "matched": score.matched - score.wrong,
    }
    rows = ComparedRow.objects.filter(score=score)
    chosen = request.GET.get("state", "")
    if chosen in counts:
        rows = rows.filter(state=chosen)
    return {
        "states": [(state, count, state == chosen) for state, count in counts.items() if count],
        "all_states": chosen not in counts,
        "rows": page_of(request, rows, "rows", _ROWS_PER_PAGE),
    }
