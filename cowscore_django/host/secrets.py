"""Which columns and fields hold secrets. Whatever shows or exports a row's values goes through `shown`."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from django.db import models

from cowscore_django.conf import config
from cowscore_django.host.models import stored_field
from cowscore_django.host.selectors import selects
from cowscore_django.redaction import MASK, Masker, is_secret_value, sounds_secret
from cowscore_django.redaction.names import is_plain_key
from cowscore_django.rows.changes import Values
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table
from cowscore_django.rows.values import decode

# Types that are not secret for their name alone: `token_expires_at`, say. As the journal and as Django know them.
_PLAIN_KINDS = ("bool", "int", "float", "date", "time", "datetime")
_PLAIN_FIELDS = (models.BooleanField, models.IntegerField, models.FloatField, models.DateField, models.TimeField)
_HOLDS_KEYS = re.compile(
    r"token|secret|credential|key(?!word|value)|invit|confirm|activation|verif|licen[cs]e|otp|device|webhook|reset"
    r"|(account|user|client|consumer|integration)s?$"
)


def secret_columns(table: Table) -> frozenset[str]:
    """Those that REDACT selects, and those with a secret's name. A foreign key goes by the name of its target."""
    return _secret_columns(table, config().redact)


@lru_cache(maxsize=1024)
def _secret_columns(table: Table, redact: Selectors) -> frozenset[str]:
    return redact.columns(table) | {
        column.name
        for column in table.columns
        if column.kind not in _PLAIN_KINDS
        and (
            _secret_name(*column.references)
            if column.references
            else _secret_name(table.relname, column.name, column.field)
        )
    }


def is_secret(field: Any) -> bool:
    """The rule of `secret_columns`, for a model's field. A relation is as secret as the field that it points at."""
    return _is_secret(field, field.model, config().redact)


@lru_cache(maxsize=4096)
def _is_secret(field: Any, model: type[models.Model], redact: Selectors) -> bool:
    stored = stored_field(field)
    if selects(redact, model, field) or selects(redact, stored.model, stored):
        return True
    return not isinstance(stored, _PLAIN_FIELDS) and _secret_name(
        stored.model._meta.db_table, stored.column, stored.name
    )


def _secret_name(table: str, *names: str | None) -> bool:
    """A plain `key` is a secret in a table of tokens or invitations, and not in one of projects or settings."""
    return any(name and sounds_secret(name) and (not is_plain_key(name) or holds_keys(table)) for name in names)


def holds_keys(table: str) -> bool:
    return bool(_HOLDS_KEYS.search(table.lower()))


def random_keys(table: Table, images: Iterable[Values]) -> set[str]:
    """The plain `key` columns that, going by these rows, hold secrets after all."""
    names = _plain_keys(table)
    return {name for image in (images if names else ()) for name in names if is_secret_value(name, image.get(name))}


@lru_cache(maxsize=1024)
def _plain_keys(table: Table) -> list[str]:
    return [column.name for column in table.columns if column.kind == "text" and is_plain_key(column.name)]


def shown(table: Table, values: Values) -> dict[str, Any]:
    """Journalled values as JSON that is safe to show: secret columns, and secrets inside JSON columns, are masked."""
    show = value_shower(table)
    return {name: show(name, text) for name, text in values.items()}


def value_shower(table: Table) -> Callable[[str, str | None], Any]:
    """As `shown`, for one column's value at a time."""
    secret, keys = secret_columns(table), _plain_keys(table)

    def show(name: str, text: str | None) -> Any:
        if text is not None and (name in secret or (name in keys and is_secret_value(name, text))):
            return MASK
        value = decode(table.column(name), text)
        return Masker().data(value) if isinstance(value, dict | list | str) else value

    return show
