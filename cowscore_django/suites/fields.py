"""Find the models and fields that a task names, and query their rows by primary key."""

from collections.abc import Iterable
from typing import Any

from django.db import DEFAULT_DB_ALIAS, models
from django.db.models import QuerySet
from django.db.models.functions import Cast

from cowscore_django.host.models import Model, fields_of, key_fields, model_for_label
from cowscore_django.host.selectors import unknown_model
from cowscore_django.spelling import nearest
from cowscore_django.suites.problems import Mistake

Key = tuple[str, ...]  # a primary key, as PostgreSQL's text


def find_model(label: str) -> Model:
    if model := model_for_label(label):
        return model
    error = unknown_model(label)
    raise Mistake(f"{error} {error.hint()}")


def find_field(model: Model, name: str) -> Any:
    known = fields_of(model)
    if name not in known:
        raise Mistake(f'{model._meta.label} has no field "{name}". {nearest(name, public_names(model))}')
    return known[name]


def public_names(model: Model) -> list[str]:
    return [field.name for field in model._meta.get_fields()]


def every_row(model: Model) -> QuerySet[Any]:
    """Bypasses the host's managers and routers, which may hide rows or read a replica."""
    return QuerySet(model, using=DEFAULT_DB_ALIAS).order_by()


def with_keys(model: Model, keys: Iterable[Key]) -> QuerySet[Any]:
    return every_row(model).filter(pk__in=[key if len(key) > 1 else key[0] for key in keys])


def as_text(fields: Iterable[Any]) -> list[Cast]:
    return [Cast(field.attname, models.TextField()) for field in fields]


def keys_in(rows: QuerySet[Any]) -> list[Key]:
    return list(rows.values_list(*as_text(key_fields(rows.model))))
