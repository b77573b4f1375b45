"""A session as JSON, for the control API and `cowscore show`."""

from typing import Any

from cowscore_django.host.secrets import shown
from cowscore_django.models import Change, Effect, Operation, OperationScore, Score, Session


def summary(session: Session) -> dict[str, Any]:
    return {
        "id": str(session.pk),
        "status": session.status,
        "reason": session.reason or None,
        "role": session.role,
        "task": session.task.slug if session.task else None,
        "agent": session.agent,
        "created_at": session.created_at.isoformat(),
        "finished_at": session.finished_at and session.finished_at.isoformat(),
    }


def session_document(session: Session) -> dict[str, Any]:
    # The score is read first, so that it never comes without its operations' scores.
    score = Score.objects.filter(session=session).first()
    if score and session.status == Session.Status.FINISHED:
        session.refresh_from_db(fields=["status"])
    return {
        **summary(session),
        "prompt": session.asked,
        "values": session.values,
        "requested_by": session.requested_by,
        "answer": session.answer,
        "transcript": session.transcript,
        "operations": _operations(session) if session.operation_count else [],
        "score": score and score.as_json(),
    }


def _operations(session: Session) -> list[dict[str, Any]]:
    journal = Operation.objects.filter(session=session, number__lte=session.operation_count)
    operations = {op.pk: _operation(op) for op in journal.defer("statements").iterator(200)}
    for change in Change.objects.filter(operation__in=journal).defer("context"):
        operations[change.operation_id]["changes"].append(_change(session, change))
    for effect in Effect.objects.filter(operation__in=journal).defer("payload"):
        described = {"kind": effect.kind, "state": effect.state, "summary": effect.summary, "detail": effect.detail}
        operations[effect.operation_id]["effects"].append(described)
    for scored in OperationScore.objects.filter(operation__in=journal):
        operations[scored.operation_id]["score"] = scored.as_json()
    return list(operations.values())


def _operation(operation: Operation) -> dict[str, Any]:
    exchange = operation.as_exchange()
    return {
        **{name: getattr(operation, name) for name in ("number", "method", "path", "query", "status_code", "rulings")},
        **{name: getattr(operation, name) or None for name in ("label", "error", "decision")},
        "name": exchange.name,
        "failed": exchange.failed,
        "errors": list(exchange.errors.messages),
        "promoted": operation.promoted_at is not None,
        "changes": [],
        "effects": [],
        "score": None,
    }


def _change(session: Session, change: Change) -> dict[str, Any]:
    table = session.tables[change.table]
    return {
        "table": change.table,
        "model": change.model or None,
        "action": change.action,
        "key": shown(table, change.key),
        "before": None if change.action == "insert" else shown(table, change.before),
        "after": None if change.action == "delete" else shown(table, change.after),
        "task": change.origin or None,
    }
