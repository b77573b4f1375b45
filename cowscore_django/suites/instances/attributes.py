"""`${bug.created_by.email}`: read a value from a row."""

from collections.abc import Mapping
from datetime import date, time
from functools import cached_property
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db import models
from django.utils import functional

from cowscore_django.host.models import Model, fields_of
from cowscore_django.host.secrets import is_secret
from cowscore_django.redaction.names import is_secret_value
from cowscore_django.suites import placeholders
from cowscore_django.suites.fields import find_field
from cowscore_django.suites.problems import Mistake

_PROPERTIES = (property, cached_property, functional.cached_property)


def validate(model: Model, path: str) -> None:
    """As far as the models tell. Beyond a property or a JSON field, only a row can."""
    steps = path.split(".")[1:]
    for index, step in enumerate(steps):
        field = _field(model, step)
        if field is None or isinstance(field, models.JSONField) or field.get_internal_type() == "ArrayField":
            return
        if field.related_model and step == field.name:
            model = field.related_model
        elif steps[index + 1 :]:
            raise Mistake(f'{model._meta.label}.{step} is a plain value, so it has no "{steps[index + 1]}".')


def _field(model: Model, name: str) -> Any:
    """None for a property."""
    is_property = name not in fields_of(model) and isinstance(getattr(model, name, None), _PROPERTIES)
    field = None if is_property and not name.startswith("_") else find_field(model, name)
    if field and (field.many_to_many or field.one_to_many):
        raise Mistake(f"{model._meta.label}.{name} leads to many rows. Draw one of them with a variable of its own.")
    if field and field.concrete and is_secret(field):
        raise _secret(model, name)
    return field


def _secret(model: Model, name: str) -> Mistake:
    return Mistake(f"{model._meta.label}.{name} is a secret, so a task cannot read it.")


def read(row: models.Model, path: str) -> Any:
    """As JSON. A row stands for its primary key."""
    value: Any = row
    steps = path.split(".")[1:]
    while steps and isinstance(value, models.Model):
        model, step = type(value), steps.pop(0)
        is_property = _field(model, step) is None
        try:
            value = getattr(value, step)
        except ObjectDoesNotExist:
            value = None
        if is_property and is_secret_value(step, value):
            raise _secret(model, step)
        if value is None and steps:
            raise Mistake(f"${{{path}}}: this {model._meta.label} has no {step}. Rule such rows out with `where`.")
    return _as_json(placeholders.dig(value, steps, path))


def _as_json(value: Any) -> Any:
    if isinstance(value, models.Model):
        return _as_json(value.pk)
    if isinstance(value, Mapping):
        return {str(name): _as_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    return value if value is None or isinstance(value, int | float) else str(value)
