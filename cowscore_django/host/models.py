"""Find the host's models by label or by table, and read what they declare."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from django.apps import apps
from django.db import models

from cowscore_django.host.conventions import CREATION_TIME, UPDATE_STAMP
from cowscore_django.rows.tables import Table

Model = type[models.Model]


def all_models() -> list[Model]:
    """Proxies and the automatic models of many-to-many fields included."""
    return apps.get_models(include_auto_created=True)


def model_for_label(label: str | None) -> Model | None:
    """From "app.Model", in any case."""
    wanted = (label or "").lower()
    return next((model for model in all_models() if model._meta.label.lower() == wanted), None)


def model_for_table(name: str) -> Model | None:
    return _by_table().get(name)


def model_of(table: Table) -> Model | None:
    return model_for_table(table.name) or model_for_table(table.relname)


@cache
def _by_table() -> Mapping[str, Model]:
    concrete = (model for model in all_models() if not model._meta.proxy)
    # Managed models come last, to win over an unmanaged model of the same table.
    return {table_name(model): model for model in sorted(concrete, key=lambda model: model._meta.managed)}


def table_name(model: Model) -> str:
    return model._meta.db_table.replace('"', "")  # '"audit"."entry"' is the usual way to name another schema


def table_owners(model: Model) -> list[Model]:
    """The models whose tables hold a part of each row: its own concrete model, then its parents."""
    own = model._meta.concrete_model or model
    return [own, *(parent for parent in own._meta.get_parent_list() if not parent._meta.proxy)]


@cache
def proxies_of(model: Model) -> tuple[Model, ...]:
    return tuple(other for other in all_models() if other._meta.proxy and other._meta.concrete_model is model)


def key_fields(model: Model) -> list[Any]:
    """The primary key's field, or the fields of a composite key."""
    return list(getattr(model._meta, "pk_fields", None) or [model._meta.pk])


def fields_of(model: Model) -> dict[str, Any]:
    """By every name that a lookup can use: "state", "state_id" and "pk"."""
    fields: list[Any] = list(model._meta.get_fields())
    by_attname = {field.attname: field for field in fields if field.concrete and hasattr(field, "attname")}
    return {"pk": model._meta.pk} | by_attname | {field.name: field for field in fields}


def fields_by_column(model: Model | None) -> dict[str, Any]:
    """The fields that are stored in the model's own table."""
    return {field.column: field for field in model._meta.local_fields if field.column} if model else {}


def stored_field(field: Any) -> Any:
    """For a relation, the field whose values it holds: `State.id` for `Issue.state`. Otherwise the field itself."""
    while field.is_relation:
        field = field.target_field if isinstance(field, models.ForeignKey) else field.related_model._meta.pk
    return field


def auto_now_columns(table: Table) -> frozenset[str]:
    """The columns of `auto_now` fields, which change with every save."""
    fields = fields_by_column(model_of(table))
    return frozenset(name for name, field in fields.items() if getattr(field, "auto_now", False))


def stamp_columns(table: Table) -> frozenset[str]:
    """The columns that say when, or by whom, a row was last saved: by `auto_now`, or by a name such as `updated_by`."""
    named = (column for column in table.columns if UPDATE_STAMP.fullmatch(column.name))
    return auto_now_columns(table) | {c.name for c in named if c.kind in ("datetime", "date") or "_by" in c.name}


def is_automatic(field: Any) -> bool:
    return bool(getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False))


def creation_time_columns(table: Table) -> list[str]:
    """The columns that say when a row was created: by `auto_now_add`, or by a name such as `created_at`."""
    fields = fields_by_column(model_of(table))
    return [
        column.name
        for column in table.columns
        if column.kind == "datetime"
        and (getattr(fields.get(column.name), "auto_now_add", False) or CREATION_TIME.fullmatch(column.name))
    ]
