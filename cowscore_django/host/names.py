"""What to call a row: by its key, or by the name that the host gives it. Secrets in either are masked."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from django.db import transaction
from django.db.models import Model, QuerySet

from cowscore_django.host.conventions import TITLES
from cowscore_django.host.secrets import is_secret, random_keys, secret_columns, shown
from cowscore_django.redaction import MASK, Masker
from cowscore_django.rows.changes import Values
from cowscore_django.rows.tables import Table

logger = logging.getLogger("cowscore")

_LONGEST_NAME = 120
_LONGEST_KEY = 200
_SHORTEST_OWN_SECRET = 4


def row_name(table: Table, key: Values) -> str:
    """Such as "tracker.Issue (id=6)"."""
    return f"{table.label} ({key_text(shown(table, key))})" if table.key else f"a row of {table.label}"


def short_row_name(table: Table, key: Values) -> str:
    """Such as "tracker.Issue 6", to start a sentence."""
    if secret_columns(table).intersection(key) or random_keys(table, [key]):
        return f"A row of {table.label}"
    return f"{table.label} {', '.join(map(str, shown(table, key).values()))}"


def key_text(key: Mapping[str, Any]) -> str:
    """Such as "id=6". The key must be masked already."""
    return _shortened(", ".join(f"{name}={value}" for name, value in key.items()), _LONGEST_KEY)


def title_in(table: Table, values: Values) -> str:
    """A name from a row's journalled values, for when the host cannot be asked. Empty if it has no title column."""
    column = next((name for name in TITLES if values.get(name)), None)
    return _shortened(str(shown(table, {column: values[column]})[column]), _LONGEST_NAME) if column else ""


def display_names(rows: QuerySet[Any]) -> list[tuple[Any, str]]:
    """
    Each object with its `str()`, or with its title if the model has no `__str__`.

    `__str__` is the host's code, so whatever it writes is rolled back, and an object for which it raises is left out.
    """
    model: type[Model] = rows.model
    if model.__str__ is Model.__str__ and not _title_field(model):
        return []
    parents = [field.name for field in model._meta.concrete_fields if field.is_relation and not field.null]
    names = []
    try:
        with transaction.atomic():
            for row in rows.select_related(*parents) if parents else rows:
                with suppress(Exception):
                    names.append((row, _display_name(row)))
            transaction.set_rollback(True)
    except Exception:
        logger.debug("The rows of %s could not be named.", model._meta.label, exc_info=True)
    return names


def _display_name(row: Model) -> str:
    """A token's `str()` is often the token itself, so the secrets of the row and of its related rows are masked."""
    name = str(getattr(row, _title_field(type(row))) or "") if type(row).__str__ is Model.__str__ else str(row)
    masker = Masker()
    for other in _with_cached_relations(row, set()):
        masker.learn(_secret_values(other))
    name = masker.text(name)
    for value in _secret_values(row):  # the masker skips short values, but the row's own are no coincidence
        if len(value) >= _SHORTEST_OWN_SECRET:
            name = name.replace(value, MASK)
    return _shortened(" ".join(name.split()), _LONGEST_NAME)


def _with_cached_relations(row: Model, seen: set[int]) -> Iterator[Model]:
    seen.add(id(row))
    yield row
    for other in row._state.fields_cache.values():
        if isinstance(other, Model) and id(other) not in seen:
            yield from _with_cached_relations(other, seen)


def _secret_values(row: Model) -> list[str]:
    values = (row.__dict__.get(field.attname) for field in row._meta.concrete_fields if is_secret(field))
    return [str(value) for value in values if value is not None]


def _title_field(model: type[Model]) -> str:
    fields = {field.name for field in model._meta.concrete_fields if not field.is_relation}
    return next((name for name in TITLES if name in fields), "")


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
