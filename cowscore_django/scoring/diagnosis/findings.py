"""Findings that follow from a request and its response alone, whatever the task."""

from collections.abc import Iterator
from typing import Any

from cowscore_django.scoring.inputs.attempt import Step

Finding = dict[str, Any]  # as `models.OperationScore` describes

_LONGEST_QUOTE = 400
_INTEGRITY_VIOLATION = "23"  # PostgreSQL's class of SQLSTATE codes


def finding(kind: str, text: str, **details: Any) -> Finding:
    return {"kind": kind, "text": text, **details}


def refusals(step: Step) -> Iterator[Finding]:
    """Why the operation failed, if it did, and the constraints that it ran into, even where the host caught that."""
    exchange = step.exchange
    if step.rejected_by is not None:
        rules = ", ".join(f'"{rule}"' for rule in step.rejected_by)
        yield finding("rejected", f"A policy undid it: {rules}.", rules=list(step.rejected_by))
    elif exchange.crashed:
        text = f"The host broke, with {step.status}." if step.method else "It raised an exception."
        yield finding("server_error", text, status=step.status)
    elif exchange.wrong_method:
        yield finding("unknown_endpoint", f"That endpoint does not take {step.method}.")
    elif exchange.unknown_endpoint:
        yield finding("unknown_endpoint", "There is no such endpoint.")
    elif exchange.failed:
        errors = exchange.errors
        quote = "; ".join(message.rstrip(".") for message in errors.messages)
        reason = f" ({quote[:_LONGEST_QUOTE].rstrip('.')})" if quote else ""
        how = f"with {step.status}" if step.status >= 400 else f"inside a {step.status}"
        text = f"The host refused it {how}{reason}."
        yield finding("refused", text, status=step.status, fields=list(errors.fields))
    violations = {
        (statement.get("constraint") or "", statement["sqlstate"]): None
        for statement in step.statements
        if str(statement.get("sqlstate")).startswith(_INTEGRITY_VIOLATION)
    }
    for name, sqlstate in violations:
        text = f"It ran into the constraint {name}." if name else "It ran into a constraint."
        yield finding("constraint", text, constraint=name, sqlstate=sqlstate)


def dropped_write(step: Step, following: Step | None) -> Finding | None:
    """For a write that changed nothing: a finding if it was redirected, and the client did not send it again."""
    exchange = step.exchange
    if not (exchange.redirected_unhandled or exchange.redirected_onward):
        return None
    if following and exchange.is_resent_as(following.exchange.request):
        return None
    text = f"It was redirected to {step.location or 'another address'}, and its write was lost."
    return finding("dropped_redirect", text, location=step.location)


def ignored_filter(names: list[str], misled: list[int]) -> Finding:
    text = f"The host ignored the filter{'s' * (len(names) > 1)} {', '.join(names)}, and listed rows that do not fit."
    if misled:
        who = f"Operation {misled[0]}" + (f" and {len(misled) - 1} more" if len(misled) > 1 else "")
        text += f" {who} then acted on those."
    return finding("ignored_filter", text, fields=names, misled=misled)
