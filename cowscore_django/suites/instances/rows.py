"""The `create` step of a set-up: make a row through the ORM, so that the model's `save()` and signals run."""

from collections.abc import Mapping
from typing import Any

from django.db import models

from cowscore_django.host.models import Model
from cowscore_django.suites import entries
from cowscore_django.suites.expectations import subjects
from cowscore_django.suites.problems import Mistake
from cowscore_django.suites.queries.conditions import prepared
from cowscore_django.suites.queries.lookups import Lookup, parse
from cowscore_django.suites.store import where_in_words


def require_assignable(lookup: Lookup) -> None:
    field = lookup.fields[0]
    if field.auto_created and not field.concrete:
        raise Mistake(f"{field.name} belongs to {field.related_model._meta.label}. Create that row in a later step.")
    if not field.is_relation and not lookup.own:
        raise Mistake(f"a new row takes a value for {field.name}, not a lookup.")


def create(model: Model, values: Mapping[str, Any]) -> models.Model:
    """A relation is given by its key, or by lookups that find one row: `project__key: WEB`, `labels__name: [a, b]`."""
    own: dict[str, Any] = {}
    parents: dict[Any, dict[str, Any]] = {}
    links: dict[Any, list[models.Model]] = {}
    for text, value in values.items():
        lookup = parse(model, text)
        field = lookup.fields[0]
        if field.many_to_many:
            found = (_only_row(field, {lookup.beyond_relation: item}) for item in entries.listed(value))
            links.setdefault(field, []).extend(found)
        elif field.is_relation and not (lookup.own and value is None):
            parents.setdefault(field, {})[lookup.beyond_relation] = value
        else:
            given = prepared(lookup, value)
            own[field.name] = given if isinstance(given, list | dict | None) else field.to_python(given)
    row = model(**own, **{field.name: _only_row(field, where) for field, where in parents.items()})
    row.save()
    for field, related in links.items():
        getattr(row, field.name).add(*related)
    return row


def _only_row(field: Any, where: dict[str, Any]) -> models.Model:
    model = field.related_model
    found: list[models.Model] = list(subjects.matching(model, where, {}, hidden=True)[:2])
    if len(found) != 1:
        many = "more than one row" if found else "no row"
        raise Mistake(f"{field.name} finds {many} of {model._meta.label} where {where_in_words(model, where)}.")
    return found[0]
