"""Name a row by lookups that a person can read, and that find no other."""

from collections.abc import Iterator
from typing import Any

from django.db import models

from cowscore_django.host.conventions import TITLES
from cowscore_django.host.models import Model
from cowscore_django.host.secrets import is_secret
from cowscore_django.host.soft_deletes import alive, soft_delete_fields
from cowscore_django.redaction import Masker
from cowscore_django.suites.fields import every_row

Lookups = dict[str, Any]

_DEEPEST = 2
_LONGEST = 120


def readable(model: Model, key: Lookups, depth: int = 0) -> Lookups | None:
    """`key` finds the row. None if it is gone, or if only its key tells it from the others."""
    rows = every_row(model).filter(alive(model))
    if (row := rows.filter(**key).first()) is None:
        return None
    for fields in _candidates(model):
        own = {field.attname: getattr(row, field.attname) for field in fields}
        is_plain = all(field.is_relation or _is_readable(own[field.attname]) for field in fields)
        is_unique = is_plain and None not in own.values() and rows.filter(**own)[:2].count() == 1
        if is_unique and (found := _spelt_out(fields, own, depth)):
            return found
    return None


def _spelt_out(fields: tuple[Any, ...], own: Lookups, depth: int) -> Lookups | None:
    found: Lookups = {}
    for field in fields:
        if not field.is_relation:
            found[field.name] = own[field.attname]
            continue
        key = {field.target_field.name: own[field.attname]}
        if depth == _DEEPEST or not (parent := readable(field.related_model, key, depth + 1)):
            return None
        found |= {f"{field.name}__{text}": value for text, value in parent.items()}
    return found


def _candidates(model: Model) -> Iterator[tuple[Any, ...]]:
    """What a constraint keeps unique comes first. The rest is unique only for now."""
    meta: Any = model._meta
    usable = [field for field in meta.concrete_fields if not is_secret(field)]
    texts = [field for field in usable if isinstance(field, models.CharField | models.TextField) and not field.choices]
    texts.sort(key=lambda field: (field.name not in TITLES, isinstance(field, models.TextField)))
    parents = [field for field in usable if isinstance(field, models.ForeignKey) and not field.remote_field.parent_link]
    yield from ((field,) for field in texts if field.unique)
    for names in (*meta.unique_together, *(getattr(each, "fields", ()) for each in meta.constraints)):
        fields = tuple(field for field in map(meta.get_field, names) if field not in soft_delete_fields(model))
        if fields and all(field in usable for field in fields):
            yield fields
    yield from ((field,) for field in texts[:3])
    yield from ((parent, field) for field in texts[:3] for parent in parents)
    yield from ((parent,) for parent in parents if parent.one_to_one)


def _is_readable(value: Any) -> bool:
    if isinstance(value, str):
        return (
            0 < len(value) <= _LONGEST and value.isprintable() and "${" not in value and Masker().value(value) == value
        )
    return type(value) is int
