"""An operation as the scorer reads it. A task's page and its scores judge a reference from the same reading."""

from collections.abc import Sequence

from cowscore_django import journal
from cowscore_django.models import Operation
from cowscore_django.scoring.inputs.attempt import Step


def step_of(entry: journal.Entry, effects: Sequence[str] = ()) -> Step:
    operation = entry.operation
    rules = [ruling["rule"] for ruling in operation.rulings if ruling["decision"] == Operation.Decision.REJECT]
    headers = {name.lower(): value for name, value in operation.response_headers.items()}
    same = ("number", "started_at", "finished_at", "label", "method", "path", "query", "route", "actor", "actor_name")
    return Step(
        **{name: getattr(operation, name) for name in same},
        changes=entry.changes,
        body=operation.request_body,
        status=operation.status_code or 200,
        response=operation.response_body,
        html=headers.get("content-type", "").startswith("text/html"),
        location=headers.get("location", ""),
        statements=operation.statements,
        effects=effects,
        rejected_by=rules if operation.decision == Operation.Decision.REJECT else None,
    )
