"""Lookups on a JSON field, key by key: which keys they are about, and where a document differs from them."""

from typing import Any

from django.db import models

from cowscore_django.equality.documents import Path, differences
from cowscore_django.host.models import key_fields
from cowscore_django.suites.fields import Key, as_text, with_keys
from cowscore_django.suites.queries.conditions import Clause
from cowscore_django.suites.queries.lookups import Lookup


def named_keys(clause: Clause) -> list[tuple[Any, Path]]:
    """Each of the row's own fields that the clause reads, with the key that it reads there. No key means all of it."""
    return [
        (lookup.fields[0], path)
        for group in clause.groups
        for lookup, value in group.items
        for path in (_paths(lookup, value) if isinstance(lookup.fields[0], models.JSONField) else [()])
    ]


def _paths(lookup: Lookup, value: Any) -> list[Path]:
    path = lookup.names[1:-1] if lookup.names[-1] == lookup.operator else lookup.names[1:]
    if lookup.operator in ("has_key", "has_keys", "has_any_keys"):
        return [(*path, str(key)) for key in (value if isinstance(value, list) else [value])]
    if lookup.operator == "contains" and isinstance(value, dict):
        return [(*path, *inner) for inner, _, _ in differences({}, value)]
    return [path]


def whole_documents(clause: Clause, keys: list[Key]) -> dict[Key, tuple[Any, Any]]:
    """For a clause that gives a whole document, as `attrs: {colour: red}` does: that, and each row's."""
    group = clause.groups[0]
    lookup, expected = group.items[0]
    field = lookup.fields[0]
    is_document = isinstance(field, models.JSONField) and isinstance(expected, dict | list)
    if clause.negated or not (keys and lookup.own and is_document):
        return {}
    rows = with_keys(group.model, keys).values_list(field.attname, *as_text(key_fields(group.model)))
    return {tuple(key): (expected, value) for value, *key in rows}
