"""List each difference between the reference and the attempt that did not count, with its rule."""

from collections import Counter
from collections.abc import Iterator

from cowscore_django.scoring.inputs import excuses
from cowscore_django.scoring.inputs.outcome import Outcome
from cowscore_django.scoring.inputs.rules import Layout
from cowscore_django.scoring.matching.comparison import OutcomeComparison
from cowscore_django.scoring.report.texts import cut
from cowscore_django.scoring.report.wording import Wording

_ROWS_PER_COLUMN = 20  # a column's rules show in its first few rows
_LONGEST = 60


def excused(comparison: OutcomeComparison, wording: Wording) -> list[dict[str, str]]:
    """One entry for each model, field and rule."""
    found: dict[tuple[str, str, str], dict[str, str]] = {}
    for entry in (*map(dict, comparison.goal.excused), *_of_values(comparison, wording), *_of_rows(comparison)):
        found.setdefault((entry["model"], entry["field"], entry["rule"]), entry)
    return list(found.values())


def _entry(layout: Layout, name: str, rule: str, example: str = "") -> dict[str, str]:
    return excuses.excuse(layout.table.label, name and layout.field(name), rule, example)


def _of_values(comparison: OutcomeComparison, wording: Wording) -> Iterator[dict[str, str]]:
    comparer, looked, listed = comparison.comparer, Counter[tuple[Layout, str]](), set()
    for item in comparison.items if comparer else ():
        if not (comparer and item.wanted and item.rows and item.similarity is not None):
            continue
        row, wanted = item.rows[0], item.wanted.values
        found = row.versions[-1].values
        for name in (name for name, score in item.column_scores.items() if score == 1):
            if wanted.get(name) == found.get(name) or looked[row.layout, name] >= _ROWS_PER_COLUMN:
                continue
            looked[row.layout, name] += 1
            for rule in comparer.rules_for(row, name):
                if (row.layout, name, rule) not in listed:
                    listed.add((row.layout, name, rule))
                    one, other = (
                        wording.show(row.layout.table, {name: side.get(name)})[name] for side in (wanted, found)
                    )
                    hidden = name in row.layout.traits.secret or rule == excuses.ENCRYPTED
                    example = f"Reference: {cut(str(one), _LONGEST)}; attempt: {cut(str(other), _LONGEST)}."
                    yield _entry(row.layout, name, rule, "" if hidden else example)


def _of_rows(comparison: OutcomeComparison) -> Iterator[dict[str, str]]:
    agent, reference = comparison.agent, comparison.reference
    for table, name, rule in (*comparison.excused, *agent.respelt):
        yield _entry(agent.layouts[table], name, rule)
    if reference is None:
        return
    ours, theirs = _ignored_writes(reference), _ignored_writes(agent)
    for table, name in sorted(place for place in ours.keys() | theirs.keys() if ours.get(place) != theirs.get(place)):
        yield _entry(agent.layouts[table], name, excuses.IGNORED)


def _ignored_writes(outcome: Outcome) -> dict[tuple[str, str], list[str]]:
    """For each ignored table, the kinds of its writes, and for each ignored column, its values."""
    found: dict[tuple[str, str], list[str]] = {}
    columns: dict[str, frozenset[str]] = {}
    for change in (change for step in outcome.steps for change in step.changes):
        layout = outcome.layouts[change.table]
        if layout.ignored:
            found.setdefault((change.table, ""), []).append(change.action)
            continue
        if change.table not in columns:
            columns[change.table] = layout.unscored.columns(layout.table).difference(layout.traits.automatic)
        for name in columns[change.table].intersection(change.after):
            found.setdefault((change.table, name), []).append(change.after[name] or "")
    return {place: sorted(values) for place, values in found.items()}
