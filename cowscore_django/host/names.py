"""Ask the host what the rows that a session wrote, or pointed at, are called."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from django.apps import apps
from django.db import DatabaseError, transaction
from django.db.models import Model, QuerySet

from cowscore_django.capture.catalog import model_named
from cowscore_django.conf import config
from cowscore_django.context import outside
from cowscore_django.redaction import MASK, Masker, secret_columns
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Column, Table
from cowscore_django.scoring.equivalences.origins import UUID
from cowscore_django.scoring.inputs.rules import TITLES
from cowscore_django.scoring.report.wording import cut

logger = logging.getLogger("cowscore")

_MOST_PER_TABLE = 500  # each name may cost the host's `__str__` a query
_LONGEST = 120


def names_of(tables: Mapping[str, Table], changes: Sequence[RowChange]) -> dict[str, dict[str, str]]:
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
        model = model_named(table_name)
        if model and column_name not in _secrets(model) and (model.__str__ is not Model.__str__ or _title(model)):
            asked = list(islice(keys, _MOST_PER_TABLE))
            found = _look_up(model, column_name, asked)
            with outside():  # the rows that the session deleted
                found |= _look_up(model, column_name, [key for key in asked if key not in found])
            names.setdefault(table_name, {}).update(found)
    if real := _real_keys(tables, changes):
        names["*"] = dict.fromkeys(real, "")
    return names


def _look_up(model: type[Model], column: str, keys: list[str]) -> dict[str, str]:
    fields = model._meta.concrete_fields
    field = next((field for field in model._meta.local_fields if field.column == column), None)
    if field is None or not keys:
        return {}
    parents = [other.name for other in fields if other.is_relation and not other.null]
    names = {}
    try:
        with transaction.atomic():
            rows: QuerySet[Model] = QuerySet(model).filter(**{f"{field.attname}__in": keys})
            for row in rows.select_related(*parents) if parents else rows:
                with suppress(Exception):  # a host's `__str__` may not expect a half-made or deleted row
                    names[str(getattr(row, field.attname))] = _name(row)
            transaction.set_rollback(True)
    except Exception:
        logger.debug("The rows of %s could not be named.", model._meta.label, exc_info=True)
    return names


def _name(row: Model) -> str:
    """A token's name is often the token itself."""
    name = str(getattr(row, _title(type(row))) or "") if type(row).__str__ is Model.__str__ else str(row)
    masker = Masker()
    for other in _loaded(row, set()):
        masker.learn(_secret_values(other))
    name = masker.text(name)
    for value in _secret_values(row):
        name = name.replace(value, MASK) if len(value) > 3 else name
    return cut(" ".join(name.split()), _LONGEST)


def _loaded(row: Model, seen: set[int]) -> Iterator[Model]:
    seen.add(id(row))
    yield row
    for other in row._state.fields_cache.values():
        if isinstance(other, Model) and id(other) not in seen:
            yield from _loaded(other, seen)


def _secret_values(row: Model) -> list[str]:
    secret = _secrets(type(row))
    values = (row.__dict__.get(field.attname) for field in row._meta.concrete_fields if field.column in secret)
    return [str(value) for value in values if value is not None]


_known_secrets: dict[tuple[type[Model], tuple[str, ...]], frozenset[str]] = {}


def _secrets(model: type[Model]) -> frozenset[str]:
    key = model, config().redact.texts
    if key not in _known_secrets:
        found: set[str] = set()
        for owner in (model._meta.concrete_model or model, *model._meta.get_parent_list()):
            meta = owner._meta
            columns = tuple(Column(f.column, "text", "text", field=f.name) for f in meta.local_fields if f.column)
            found |= secret_columns(Table(meta.db_table, "", meta.db_table, columns, (), meta.label))
        _known_secrets[key] = frozenset(found)
    return _known_secrets[key]


def _title(model: type[Model]) -> str:
    fields = {field.name for field in model._meta.concrete_fields if not field.is_relation}
    return next((name for name in TITLES if name in fields), "")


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
