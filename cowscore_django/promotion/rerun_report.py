"""What a re-run found, as conflicts and warnings. Everything that leaves here is masked."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from cowscore_django.errors import Rejected
from cowscore_django.host.names import row_name
from cowscore_django.host.secrets import shown
from cowscore_django.host.soft_deletes import action_of
from cowscore_django.models import Operation
from cowscore_django.promotion.quoting import quoted
from cowscore_django.promotion.results import Clash
from cowscore_django.protocols import exchange_of
from cowscore_django.protocols.messages import leaves
from cowscore_django.reruns.differences import Comparison, EffectDifference, RowDifference, ValueChange
from cowscore_django.reruns.transaction import Answer
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table

_LONGEST_ANSWER = 500
_MOST_QUOTED = 200  # recomputed values that are looked for in later requests
_VERBS = {"insert": "create", "update": "change", "delete": "delete"}


def refusal(answer: Answer) -> Clash:
    draft, masker = answer.draft, answer.draft.masker
    request = f"operation {draft.number} ({draft.method} {masker.value(draft.path)})"
    if answer.refusal:
        kind = "check" if isinstance(answer.refusal, Rejected) else "host"
        return Clash(kind, masker.text(f"Run again, {request} is stopped: {answer.refusal}"), "", (draft.number,))
    draft.response_body = body = masker.data(draft.response_body)
    said = draft.error or " ".join(exchange_of(draft).errors.messages)
    said = said or (body if isinstance(body, str) else json.dumps(body, ensure_ascii=False) if body else "")
    detail = f"The app now refuses {request} with {draft.status_code}" + (
        f": {said[:_LONGEST_ANSWER]}" if said else "."
    )
    return Clash("host", masker.text(detail), "", (draft.number,))


def overwritten(change: ValueChange) -> Clash:
    before, agent, production = _three(change)
    ours = f"the agent made it {quoted(agent)}"
    if action_of(change.table, change.row) == "delete":
        agent, ours = "(deleted)", "the agent deleted the row"
    what = f"has changed: {change.column} was {quoted(before)}, {ours}, and production now has {quoted(production)}."
    return _clash("changed", change, what, column=change.column, before=before, agent=agent, production=production)


def differences(comparison: Comparison, stale: bool) -> list[Clash]:
    """`stale`: a person has accepted an outcome, and this is another."""
    found = [
        _value(each)
        if isinstance(each, ValueChange)
        else _row(each)
        if isinstance(each, RowDifference)
        else _effect(each)
        for each in comparison.differences
    ]
    if stale and not found:
        return [Clash("differs", "The outcome is not the one that was accepted: it is the session's own again.")]
    return found


def _value(change: ValueChange) -> Clash:
    before, agent, now = _three(change)
    what = f"would now get {change.column} {quoted(now)}, where the session gave it {quoted(agent)}."
    return _clash("differs", change, what, column=change.column, before=before, agent=agent, production=now)


def _row(difference: RowDifference) -> Clash:
    table, old, new = difference.table, difference.approved, difference.now
    row = new or old
    assert row
    name = row_name(table, row.key)
    then, now = (each and _VERBS[action_of(table, each)] for each in (old, new))
    if not new:
        detail = f"The app would no longer {then} {name}."
    else:
        detail = f"The app would now {now} {name}, which the session " + (f"would {then}." if old else "did not.")
    clash = Clash("differs", detail, name, difference.operations, table=table.name, key=shown(table, row.key))
    return replace(clash, agent=_values(table, old), production=_values(table, new))


def _values(table: Table, row: NetRow | None) -> dict[str, Any] | None:
    return shown(table, row.after or row.before) if row else None


def _effect(difference: EffectDifference) -> Clash:
    (number, kind, _), old, new = difference.slot, difference.approved, difference.now
    if old and new:
        fields = ", ".join(difference.parts)
        detail = f"The {kind} “{old['summary']}” would now differ in: {fields or 'its state'}."
    elif new:
        state = "" if new["state"] == "held" else f" ({new['state']})"
        detail = f"There would now be one more {kind}: “{new['summary']}”{state}."
    else:
        detail = f"This {kind} would no longer happen: “{(old or {})['summary']}”."
    return Clash("differs", detail, "", (number,), agent=old, production=new)


def recomputed(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {"model": c.table.label, "key": shown(c.table, c.row.key), "field": _field(c), "was": was, "now": now}
        for c in comparison.recomputed
        for _, was, now in [_three(c)]
    ]


def warnings(comparison: Comparison, operations: Sequence[Operation]) -> Iterator[str]:
    for change in comparison.rekeyed[:1]:
        name, now = row_name(change.table, change.row.key), _three(change)[2]
        yield f"{name} gets the key {quoted(now)}, because the ORM does not insert it."
    of_new_rows = [change for change in comparison.recomputed if change.row.action == "insert" and change.approved]
    for change in of_new_rows[:_MOST_QUOTED]:
        _, was, now = _three(change)
        pattern = re.compile(rf"(?<![\w.:])0*{re.escape(str(was))}(?![\w:]|[.-]\w)")
        for operation in (operation for operation in operations if operation.number > min(change.operations)):
            if quote := _quote(operation, pattern):
                yield (
                    f"Operation {operation.number} quotes {quoted(quote)}, but the {_field(change)} of "
                    f"{row_name(change.table, change.row.key)} is now {quoted(now)}, not {quoted(was)}."
                )


def _quote(operation: Operation, pattern: re.Pattern[str]) -> str:
    """The first text in a request's body that has the value as a word. A bare number is more likely something else."""
    texts = (text for _, text in leaves(operation.request_body) if isinstance(text, str) and not text.isdecimal())
    for text in texts:
        if found := pattern.search(text):
            return text[max(0, found.start() - 30) : found.end() + 30]
    return ""


def _field(change: ValueChange) -> str:
    return change.table.column(change.column).field or change.column


def _three(change: ValueChange) -> list[Any]:
    texts = (change.before, change.approved, change.now)
    return [shown(change.table, {change.column: text})[change.column] for text in texts]


def _clash(kind: str, change: ValueChange, what: str, **values: Any) -> Clash:
    table, key = change.table, change.row.key
    name = row_name(table, key)
    return Clash(kind, f"{name} {what}", name, change.operations, table=table.name, key=shown(table, key), **values)
