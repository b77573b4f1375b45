"""Ask the host what the rows that a session wrote, or pointed at, are called."""

import logging
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.db import DatabaseError, transaction
from django.db.models import Model, QuerySet

from cowscore_django.conf import config
from cowscore_django.context import outside
from cowscore_django.host.models import fields_by_column, model_for_table
from cowscore_django.host.names import display_names
from cowscore_django.host.secrets import is_secret
from cowscore_django.protocols.identifiers import UUID
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Table

logger = logging.getLogger("cowscore")

_MOST_PER_TABLE = 500  # each name may cost the host's `__str__` a query


def names_of(tables: Mapping[str, Table], changes: Sequence[RowChange]) -> dict[str, dict[str, str]]:
    """By table, then by key. The entry "*" lists the UUIDs that `_real_keys` found."""
    wanted: dict[tuple[str, str], dict[str, None]] = {}
    for change in changes:
        table = tables[change.table]
        if len(table.key) == 1 and (key := change.key.get(table.key[0])):
            wanted.setdefault((table.name, table.key[0]), {})[key] = None
        for values in (change.before, change.after, change.context):
            for column in table.columns:
                if column.references and (key := values.get(column.name)):
                    wanted.setdefault(column.references, {})[key] = None
    names: dict[str, dict[str, str]] = {}
    for (table_name, column_name), keys in wanted.items():
        asked = list(islice(keys, _MOST_PER_TABLE))
        found = look_up(table_name, column_name, asked)
        with outside():  # the rows that the session deleted
            found |= look_up(table_name, column_name, [key for key in asked if key not in found])
        if found:
            names.setdefault(table_name, {}).update(found)
    if real := _real_keys(tables, changes):
        names["*"] = dict.fromkeys(real, "")
    return names


def addresses_of(actors: Collection[str]) -> dict[str, str]:
    """The e-mail address of each of these users, by key."""
    if not any(actors) or not apps.is_installed("django.contrib.auth"):
        return {}
    model: Any = get_user_model()
    try:
        users: Any = QuerySet(model).filter(pk__in=list(filter(None, actors)))
        found = {str(user.pk): getattr(user, model.get_email_field_name(), "") for user in users}
    except (ValidationError, ValueError, AttributeError):  # the host's users are of another model
        return {}
    return {key: str(address).lower() for key, address in found.items() if address}


def look_up(table: str, column: str, keys: list[str]) -> dict[str, str]:
    """The names of the rows that have these values in the column, by value."""
    model = model_for_table(table)
    field = fields_by_column(model).get(column)
    if model is None or field is None or is_secret(field):
        return {}
    try:
        rows: QuerySet[Model] = QuerySet(model).filter(**{f"{field.attname}__in": keys})
    except (ValidationError, TypeError, ValueError):  # the field does not accept the journal's text for a key
        return {}
    return {str(getattr(row, field.attname)): name for row, name in display_names(rows)} if keys else {}


def _real_keys(tables: Mapping[str, Table], changes: Sequence[RowChange]) -> list[str]:
    """Of the UUIDs written outside keys and foreign keys, those that are some row's key, and so not made up."""
    written: set[str] = set()
    unscored = config().unscored
    for change in changes:
        table = tables[change.table]
        if not unscored.table(table):
            loose = (t for n, t in change.after.items() if t and n not in table.key and not table.column(n).references)
            written.update(UUID.findall(" ".join(loose).lower()))
    asked = sorted(written)[:_MOST_PER_TABLE]
    owners = [
        model
        for model in apps.get_models()
        if model._meta.pk.get_internal_type() == "UUIDField" and model._meta.managed and not model._meta.proxy
        if model._meta.app_label != "cowscore"
    ]
    if not asked or not owners:
        return []
    rows: list[QuerySet[Model]] = [QuerySet(model).filter(pk__in=asked).order_by() for model in owners]
    first, *others = (found.values_list("pk", flat=True) for found in rows)
    try:
        with transaction.atomic():
            return sorted(str(key) for key in first.union(*others))
    except DatabaseError:
        logger.debug("UUIDs could not be looked up.", exc_info=True)
        return []
