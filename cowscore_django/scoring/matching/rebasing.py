"""Apply a reference's edits of a JSON object to the object as the agent found it, key by key."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cowscore_django.equality.variations import as_object, patch_of, patched
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import Identity, identity
from cowscore_django.scoring.inputs.outcome import Outcome, row_identity

_Starts = dict[tuple[Identity, str], tuple[dict[str, Any], dict[str, Any]]]


def rebased(reference: Outcome, agent: Outcome) -> tuple[Outcome, list[tuple[str, str]]]:
    """The reference, and the tables and columns in which production had changed such an object in between."""
    starts: _Starts = dict(_starts(reference, agent))
    if not starts:
        return reference, []

    def moved(change: RowChange) -> RowChange:
        row = identity(change.table, change.key)
        before, after = (
            {name: _moved(text, *starts[row, name]) if (row, name) in starts else text for name, text in side.items()}
            for side in (change.before, change.after)
        )
        return replace(change, before=before, after=after)

    steps = [replace(step, changes=list(map(moved, step.changes))) for step in reference.attempt.steps]
    return Outcome(replace(reference.attempt, steps=steps), reference.layouts), [(row[0], name) for row, name in starts]


def _starts(reference: Outcome, agent: Outcome) -> Iterator[tuple[tuple[Identity, str], tuple[Any, Any]]]:
    for row in (row for row in reference.rows if row.action == "update"):
        names = [name for name in row.image.changed if row.layout.table.column(name).kind == "json"]
        if names and (other := agent.find(row.layout.name, row.key)) and other.action == "update":
            seen = other.image.values | other.image.changed
            for name in (name for name in names if seen.get(name) not in (None, row.image.changed[name])):
                then, now = as_object(row.image.changed[name]), as_object(seen[name])
                if then is not None and now is not None:
                    yield (row_identity(row), name), (then, now)


def _moved(text: str | None, then: dict[str, Any], now: dict[str, Any]) -> str | None:
    document = as_object(text)
    return text if document is None else json.dumps(patched(now, patch_of(then, document)), ensure_ascii=False)
