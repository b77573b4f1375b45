"""Count changes in words."""

from collections import Counter
from collections.abc import Iterable

from django.template.defaultfilters import pluralize

from cowscore_django.rows.changes import Action

_VERBS = {"delete": "deletes", "update": "changes", "insert": "creates"}
_MOST_NAMED = 3


def in_words(rows: Iterable[tuple[Action, str]]) -> str:
    """From an action and a model's label for each row: "deletes 2 tracker.Issue rows; creates 1 tracker.Label row"."""
    counts, parts = Counter(rows).most_common(), []
    for action, verb in _VERBS.items():
        found = [(n, f"{label} ") for (done, label), n in counts if done == action]
        if rest := sum(n for n, _ in found[_MOST_NAMED:]):
            found[_MOST_NAMED:] = [(rest, "other ")]
        if found:
            parts.append(f"{verb} " + ", ".join(f"{n} {label}row{pluralize(n)}" for n, label in found))
    return "; ".join(parts)
