"""A link can be moved by pointing it elsewhere, or by removing it and adding another. The two come to the same."""

from collections.abc import Iterator
from dataclasses import replace

from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.net import Identity, identity
from cowscore_django.scoring.inputs.outcome import Outcome, row_identity
from cowscore_django.scoring.inputs.rules import Layout


def in_terms_of(outcome: Outcome, other: Outcome) -> Outcome:
    """The outcome with each link that it pointed elsewhere, and that the other removed, as removed and added."""
    moved = {
        row_identity(row)
        for row in outcome.rows
        if row.action == "update" and row.layout.link and row.layout.generated_key
        if _repoints(row.layout, row.versions[-1].changed)
        if (twin := other.find(row.layout.name, row.key)) and twin.action == "delete"
    }
    if not moved:
        return outcome
    begun: set[Identity] = set()

    def retold(change: RowChange) -> Iterator[RowChange]:
        layout, row = outcome.layouts[change.table], identity(change.table, change.key)
        key: Values = {name: f"{value} (moved)" for name, value in change.key.items()}
        if row in begun:
            yield replace(change, key=key)
        elif row in moved and change.action == "update" and _repoints(layout, change.after):
            begun.add(row)
            values = change.context | change.after
            yield RowChange(change.table, "delete", change.key, change.context | change.before, {})
            yield RowChange(change.table, "insert", key, {}, key | {name: values.get(name) for name in layout.link})
        else:
            yield change

    attempt = outcome.attempt
    steps = [
        replace(step, changes=[new for change in step.changes for new in retold(change)])
        if step.rejected_by is None
        else step
        for step in attempt.steps
    ]
    return Outcome(replace(attempt, steps=steps), outcome.layouts)


def _repoints(layout: Layout, changed: Values) -> bool:
    return any(name in changed and name in layout.pointers for name in layout.link)
