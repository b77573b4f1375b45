"""What the host's models say of their tables, keys and fields, and which of them the settings select."""

from collections.abc import Iterable
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, models
from django.db.models import Q, QuerySet
from django.db.models.functions import Cast

from cowscore_django.conf import config
from cowscore_django.redaction import is_secret_name
from cowscore_django.rows.selectors import Selectors
from cowscore_django.suites.problems import Mistake, nearest

Model = type[models.Model]
Key = tuple[str, ...]  # a primary key, as PostgreSQL's text

_NEVER_SECRET = (models.BooleanField, models.IntegerField, models.FloatField, models.DateField, models.TimeField)


def find_model(label: str) -> Model:
    known = {model._meta.label: model for model in apps.get_models(include_auto_created=True)}
    for name, model in known.items():
        if name.lower() == label.lower():
            return model
    alike = [name for name, model in known.items() if label.lower() in (model._meta.model_name, model._meta.db_table)]
    raise Mistake(f'there is no model "{label}". {nearest(alike[0] if alike else label, known)}')


def find_field(model: Model, name: str) -> Any:
    known = fields_of(model)
    if name not in known:
        raise Mistake(f'{model._meta.label} has no field "{name}". {nearest(name, public_names(model))}')
    return known[name]


def fields_of(model: Model) -> dict[str, Any]:
    fields: list[Any] = list(model._meta.get_fields())
    by_column = {field.attname: field for field in fields if field.concrete and hasattr(field, "attname")}
    return {"pk": model._meta.pk} | by_column | {field.name: field for field in fields}


def public_names(model: Model) -> list[str]:
    return [field.name for field in model._meta.get_fields()]


def tables_of(model: Model) -> list[Model]:
    """The models that own the tables of a row: its own, then its parents'."""
    own = model._meta.concrete_model or model
    return [own, *(parent for parent in own._meta.get_parent_list() if not parent._meta.proxy)]


def table_of(model: Model) -> str:
    return model._meta.db_table.replace('"', "")


def key_fields(model: Model) -> list[Any]:
    return list(getattr(model._meta, "pk_fields", None) or [model._meta.pk])


def every_row(model: Model) -> QuerySet[Any]:
    """Past the host's managers and routers, which may hide rows or read a replica."""
    return QuerySet(model, using=DEFAULT_DB_ALIAS).order_by()


def with_keys(model: Model, keys: Iterable[Key]) -> QuerySet[Any]:
    return every_row(model).filter(pk__in=[key if len(key) > 1 else key[0] for key in keys])


def as_text(fields: Iterable[Any]) -> list[Cast]:
    return [Cast(field.attname, models.TextField()) for field in fields]


def keys_in(rows: QuerySet[Any]) -> list[Key]:
    return list(rows.values_list(*as_text(key_fields(rows.model))))


def selects(selectors: Selectors, model: Model, field: Any) -> bool:
    if not selectors:
        return False
    tables = tables_of(model)
    owners = {model._meta.label_lower, field.model._meta.label_lower, field.model._meta.db_table.lower()}
    for other in model._meta.apps.get_models():
        if other._meta.proxy and other._meta.concrete_model in tables:
            owners.add(other._meta.label_lower)
    names = {field.name.lower(), (getattr(field, "column", None) or "").lower()}
    wanted = owners | {f"{owner}.{name}" for owner in ("*", *owners) for name in names}
    return any(text.lower() in wanted for text in selectors.texts)


def soft_delete_fields(model: Model) -> list[Any]:
    return [field for field in model._meta.concrete_fields if selects(config().soft_delete, model, field)]


def alive(model: Model, prefix: str = "", unless: Iterable[Any] = ()) -> Q:
    """Not soft-deleted. A task that names the field itself, in `unless`, means to see such rows."""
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


def stored_field(field: Any) -> Any:
    """The field whose values a relation is compared with."""
    while field.is_relation:
        field = field.target_field if isinstance(field, models.ForeignKey) else field.related_model._meta.pk
    return field


def is_secret(field: Any) -> bool:
    stored = stored_field(field)
    if selects(config().redact, field.model, field) or selects(config().redact, stored.model, stored):
        return True
    return not isinstance(stored, _NEVER_SECRET) and is_secret_name(stored.name)
