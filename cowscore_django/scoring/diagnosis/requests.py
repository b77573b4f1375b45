"""What requests and responses say by themselves, whatever the task: refusals, recoveries and fruitless reads."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from cowscore_django.scoring.inputs.attempt import Step, leaves

Finding = dict[str, Any]  # as `models.OperationScore` describes

_LOOKUP = re.compile(r"\b(search|query|filter|preview|validate|log-?(in|out)|sign-?(in|out))\b")
_LISTS = ("results", "items", "data", "objects", "hits", "edges")
_LONGEST_QUOTE = 200


def finding(kind: str, text: str, **details: Any) -> Finding:
    return {"kind": kind, "text": text, **details}


def only_asks(step: Step) -> bool:
    """Whether the request is a read, whatever its method."""
    if step.safe or _LOOKUP.search(step.path):
        return True
    query = step.body.get("query") if isinstance(step.body, dict) else None
    return isinstance(query, str) and query.lstrip().startswith(("{", "query"))


def refusals(step: Step) -> Iterator[Finding]:
    if step.rejected_by is not None:
        rules = ", ".join(f'"{rule}"' for rule in step.rejected_by)
        yield finding("rejected", f"A policy undid it: {rules}.", rules=list(step.rejected_by))
    elif step.status >= 500:
        text = f"The host broke, with {step.status}." if step.method else "It raised an exception."
        yield finding("server_error", text, status=step.status)
    elif step.status == 405:
        yield finding("unknown_endpoint", f"That endpoint does not take {step.method}.")
    elif step.status == 404 and not step.route:
        yield finding("unknown_endpoint", "There is no such endpoint.")
    elif step.status >= 400:
        said = step.response if isinstance(step.response, dict) else {}
        fields = [name for name in said if name not in ("detail", "error", "errors", "message", "non_field_errors")]
        quote = "; ".join(f"{name}: {text}" if name in fields else str(text) for name, text in leaves(said))
        text = f"The host refused it with {step.status}" + (
            f" ({quote[:_LONGEST_QUOTE].rstrip('.')})." if quote else "."
        )
        yield finding("refused", text, status=step.status, fields=fields)
    broken = {
        (statement.get("constraint") or "", statement["sqlstate"]): None
        for statement in step.statements
        if str(statement.get("sqlstate")).startswith("23")
    }
    for name, sqlstate in broken:
        text = f"It ran into the constraint {name}." if name else "It ran into a constraint."
        yield finding("constraint", text, constraint=name, sqlstate=sqlstate)


def dropped_write(step: Step, following: Step | None) -> Finding | None:
    """For a write that wrote nothing. Clients turn it into a GET on 301 to 303, and may send it again on the others."""
    if step.status not in (301, 302, 303, 307, 308):
        return None
    text = f"It was redirected to {step.location or 'another address'}, and its write was lost."
    return None if resent(step, following) else finding("dropped_redirect", text, location=step.location)


def resent(step: Step, following: Step | None) -> bool:
    if step.status not in (307, 308) or following is None:
        return False
    return following.method == step.method and urlsplit(step.location).path.endswith(following.path)


def found_nothing(step: Step) -> bool:
    body = step.response
    if isinstance(body, dict):
        return any(body.get(name) == [] for name in _LISTS)
    return bool(body == [])


def same_request(step: Step) -> tuple[str, str, str]:
    return step.method, step.text, "" if step.method else step.label


def recoveries(steps: Sequence[Step], stumbled: set[int]) -> dict[int, str]:
    """What the agent did after each operation in `stumbled`, found in one pass from the end."""
    result = {}
    failed_again: dict[tuple[str, str, str], bool] = {}
    later: set[tuple[bool, str]] = set()
    for step in reversed(steps):
        path = step.path.rstrip("/")
        if step.number not in stumbled:
            later.update((step.safe, place) for place in (path, step.route, "*"))
        elif failed_again.get(same_request(step)):
            result[step.number] = "repeated"
        else:
            # After a wrong id, the same endpoint makes up for it; after a wrong endpoint, any other may.
            lost = step.status == 405 or (step.status == 404 and not step.route)
            place = "*" if lost else step.route if step.status == 404 else path
            result[step.number] = "recovered" if (step.safe, place) in later else "gave_up"
        if stumbled:
            failed_again[same_request(step)] = step.number in stumbled
    return result


def failures(steps: Sequence[Step]) -> tuple[list[Step], list[Step]]:
    """A reference's failed requests: all of them, and the writes among them that it never made good."""
    failed = [step for step in steps if step.refused and not step.path.endswith("/favicon.ico")]
    after = recoveries(steps, {step.number for step in failed})
    return failed, [step for step in failed if not only_asks(step) and after[step.number] == "gave_up"]
