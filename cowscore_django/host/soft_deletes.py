"""The SOFT_DELETE setting, applied to journalled values and to querysets. The rule itself is in `conventions`."""

from collections.abc import Iterable
from typing import Any

from django.db import models
from django.db.models import Q

from cowscore_django.conf import config
from cowscore_django.host.conventions import gains_delete_mark, has_delete_mark, soft_delete_columns
from cowscore_django.host.models import Model
from cowscore_django.host.selectors import as_table
from cowscore_django.rows.changes import Action, RowChange, Values
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table

_cache: dict[str, tuple[Table, Selectors, frozenset[str]]] = {}


def soft_columns(table: Table) -> frozenset[str]:
    """This is called for every row. It is cached by the table's name, because comparing two tables is slow."""
    selectors, known = config().soft_delete, _cache.get(table.name)
    if known is None or known[0] is not table or known[1] is not selectors:
        known = _cache[table.name] = table, selectors, soft_delete_columns(table, selectors)
    return known[2]


def marked_deleted(table: Table, values: Values) -> bool:
    """Whether one of the values is a SOFT_DELETE field that is set."""
    return has_delete_mark(soft_columns(table), values)


def is_soft_delete(table: Table, change: RowChange | NetRow) -> bool:
    return change.action == "update" and gains_delete_mark(soft_columns(table), change.before, change.after)


def action_of(table: Table, change: RowChange | NetRow) -> Action:
    """The change's action, with a soft delete as a delete."""
    return "delete" if is_soft_delete(table, change) else change.action


def soft_delete_fields(model: Model) -> list[Any]:
    if not (selectors := config().soft_delete):
        return []
    return [field for field in model._meta.concrete_fields if soft_delete_columns(as_table(model, field), selectors)]


def alive(model: Model, prefix: str = "", unless: Iterable[Any] = ()) -> Q:
    """
    The condition that a row is not soft-deleted. `prefix` leads to the model from the queryset's own: "issue__".

    Fields in `unless` are not tested: a task that names such a field means to see the deleted rows.
    """
    condition, named = Q(), list(unless)
    for field in soft_delete_fields(model):
        if field not in named:
            unset = Q(**{f"{prefix}{field.name}__isnull": True})
            if isinstance(field, models.BooleanField):
                unset |= Q(**{prefix + field.name: False})
            elif isinstance(field, models.CharField | models.TextField):
                unset |= Q(**{prefix + field.name: ""})
            elif isinstance(field, models.IntegerField):
                unset |= Q(**{prefix + field.name: 0})
            condition &= unset
    return condition
