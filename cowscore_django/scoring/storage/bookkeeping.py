"""Where a score meets bookkeeping that no setting names: the records of known packages, and the pointer to `learn`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cowscore_django.host.bookkeeping import has_placeholders, is_placeholder
from cowscore_django.host.conventions import BOOKKEEPING, UPDATE_STAMP, is_named_as_log, row_digest
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import Net
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.inputs.attempt import Attempt
from cowscore_django.scoring.inputs.goal import Goal

if TYPE_CHECKING:
    from cowscore_django.scoring.inputs.outcome import Version
    from cowscore_django.scoring.matching.comparison import OutcomeComparison
    from cowscore_django.scoring.matching.items import Item

_HINT = "This may be the host's own bookkeeping, and no mistake"
_MOST_NAMED = 4


def placeholders(table: Table, changes: Sequence[RowChange]) -> list[str]:
    """Digests of the states in which a new row meant the same as no row. The values themselves may be secret."""
    if not has_placeholders(table):
        return []
    rows = map(Net().add, changes)
    return sorted({row_digest(r.after) for r in rows if r.action == "insert" and is_placeholder(table, r.after)})


def worked_on(records: Selectors, goal: Goal, attempts: Sequence[Attempt]) -> set[str]:
    """
    The models among a package's `records` that are scored after all: an expectation names them, or a request did
    nothing but delete or alter their rows, as when an audit log is purged.
    """
    found = {expectation.model for expectation in goal.expectations}
    unscored = records | BOOKKEEPING
    for attempt in attempts if records else ():
        for step in (step for step in attempt.steps if step.changes and not (step.exchange.is_read or step.refused)):
            if all(unscored.covers(attempt.tables[change.table], change) for change in step.changes):
                new = {change.table for change in step.changes if change.action == "insert"}
                found |= {attempt.tables[change.table].label for change in step.changes if change.table not in new}
    return found


def pointer_to_learn(comparison: OutcomeComparison) -> list[str]:
    """A warning, if every row that fails the session looks like bookkeeping. It never changes a verdict."""
    suspects = [_suspect(item, comparison) for item in comparison.items if item.state not in (None, "matched")]
    if not suspects or not all(suspects):
        return []
    names = sorted({name for each in suspects for name in each})
    listed = ", ".join(names[:_MOST_NAMED])
    return [f"{_HINT}: {listed}. Run `manage.py cowscore learn` to see which settings would leave it out."]


def suspects_in(warning: str) -> list[str]:
    """The selectors that a pointer to `learn` names. Empty for any other warning."""
    listed = warning.removeprefix(f"{_HINT}: ").partition(". Run ")[0] if warning.startswith(_HINT) else ""
    return listed.split(", ") if listed else []


def _suspect(item: Item, comparison: OutcomeComparison) -> list[str]:
    """The selectors that would make this fault go away. Empty if it looks like a real one."""
    table = item.layout.table
    versions = [*(version for row in item.rows for version in row.versions), *([item.wanted] if item.wanted else [])]
    if (item.expectation and not all(check.ok for check in item.checks)) or not versions:
        return []
    if not item.expectation and item.action != "delete":
        by_reads = all(version.step.safe for version in versions)
        if by_reads or (is_named_as_log(table) and _follows_other_work(versions, comparison)):
            return [table.label]
    columns = [name for name, similarity in item.column_scores.items() if similarity < 1]
    if item.state != "missing" and all(UPDATE_STAMP.fullmatch(name) for name in columns):
        return [f"{table.label}.{item.layout.field(name)}" for name in columns]
    return []


def _follows_other_work(versions: list[Version], comparison: OutcomeComparison) -> bool:
    """Whether each request that wrote the row wrote to another table too. A calendar's Event is made by itself."""
    layouts = ([comparison.agent.layouts[change.table] for change in version.step.changes] for version in versions)
    return all(any(not (layout.ignored or is_named_as_log(layout.table)) for layout in each) for each in layouts)
