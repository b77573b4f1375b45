"""The tool surface of sessions that are in no run: those of `cowscore mcp`, which seldom have a task."""

from typing import Any

from cowscore_django.models import Operation, Session
from cowscore_django.runs.reports.tool_surface import OPERATION, Attempt, ToolSurface
from cowscore_django.scoring.diagnosis.findings import finding, refusals
from cowscore_django.scoring.diagnosis.ignored_fields import ignored_fields
from cowscore_django.scoring.inputs.rules import Layouts
from cowscore_django.scoring.storage.attempts import attempt_of, snapshot_of
from cowscore_django.scoring.storage.snapshots import rules_from, todays_settings

_NEWEST = 200


def surface_of(agent: str) -> ToolSurface | None:
    """None if no session with that label has tool calls."""
    sessions = list(Session.objects.filter(agent=agent, transcript__isnull=False)[:_NEWEST])
    if not sessions:
        return None
    surface = ToolSurface()
    for session in sessions:
        attempt = Attempt(session.task.slug if session.task else "", 0, str(session.pk), lost=False)
        surface.add(attempt, _judged(session), session.transcript or [])
    return surface


def _judged(session: Session) -> list[dict[str, Any]]:
    """With what can be told without a task: refusals, and fields that went nowhere."""
    attempt = attempt_of(session, snapshot_of(session))
    layouts, found = Layouts(rules_from(todays_settings()), attempt), []
    rows = Operation.objects.filter(session=session).values(*OPERATION)
    for step, row in zip(attempt.steps, rows, strict=False):
        findings, cause = list(refusals(step)), ""
        if step.refused:
            cause = "logic" if step.rejected_by else "tool_surface" if step.exchange.crashed else "interface"
        elif step.exchange.is_write and (names := ignored_fields(step, layouts)):
            cause, text = "tool_surface", f"The host accepted {', '.join(names)}, and wrote nothing of it."
            findings.append(finding("ignored_field", text, fields=names))
        found.append({**row, "cause": cause, "findings": findings, "recovery": ""})
    return found
