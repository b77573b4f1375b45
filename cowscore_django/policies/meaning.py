"""What a change means, given SOFT_DELETE and `auto_now`, and how to count changes in words."""

from collections import Counter
from collections.abc import Iterable

from django.template.defaultfilters import pluralize

from cowscore_django.capture.catalog import model_of
from cowscore_django.conf import config
from cowscore_django.rows.changes import Action, RowChange, Values
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table

UNSET = (None, "", "f", "0")  # what a live row has in a SOFT_DELETE field

_VERBS = {"delete": "deletes", "update": "changes", "insert": "creates"}
_MOST_NAMED = 3

_soft_columns: dict[str, tuple[Table, Selectors, frozenset[str]]] = {}


def soft_columns(table: Table) -> frozenset[str]:
    """Asked for every row, so it is remembered by the table's name: hashing a whole table is slow."""
    selectors, known = config().soft_delete, _soft_columns.get(table.name)
    if known is None or known[0] is not table or known[1] is not selectors:
        known = _soft_columns[table.name] = table, selectors, selectors.columns(table)
    return known[2]


def marked_deleted(table: Table, values: Values) -> bool:
    """Whether one of the values is a SOFT_DELETE field that is set."""
    return any(values.get(name) not in UNSET for name in soft_columns(table))


def action_of(table: Table, change: RowChange | NetRow) -> Action:
    """The change's action, with a soft delete as a delete."""
    if change.action == "update" and marked_deleted(table, change.after) and not marked_deleted(table, change.before):
        return "delete"
    return change.action


def stamp_columns(table: Table) -> frozenset[str]:
    """The columns of `auto_now` fields, which follow from any write."""
    model = model_of(table)
    fields = model._meta.concrete_fields if model else ()
    return frozenset(str(field.column) for field in fields if getattr(field, "auto_now", False))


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
