"""What each operation did, or tried to do, to the rows of one model."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import FieldError, ValidationError
from django.urls import Resolver404, ResolverMatch, resolve

from cowscore_django.conf import config
from cowscore_django.host.links import readded_positions
from cowscore_django.host.models import Model, fields_of, is_automatic, key_fields, table_owners
from cowscore_django.host.soft_deletes import action_of
from cowscore_django.journal import Entry
from cowscore_django.protocols import Exchange
from cowscore_django.rows.changes import Action, RowChange
from cowscore_django.rows.values import decode
from cowscore_django.suites.entries import listed
from cowscore_django.suites.fields import Key, every_row, keys_in
from cowscore_django.suites.relations import relation_of
from cowscore_django.suites.written import SessionChanges

_BY_METHOD: dict[str, Action] = {"POST": "insert", "PUT": "update", "PATCH": "update", "DELETE": "delete"}
_BY_NAME: dict[str, Action] = {
    **dict.fromkeys(("create", "add"), "insert"),
    **dict.fromkeys(("update", "partial_update", "change"), "update"),
    **dict.fromkeys(("destroy", "delete"), "delete"),
}


@dataclass
class Attempt:
    action: Action
    key: Key | None  # None for a row that the host refused to make, or that does not exist
    refused: bool = False
    values: dict[Any, Any] = field(default_factory=dict)  # by field. For many-to-many, the keys of the rows linked
    unlinked: dict[Any, list[Any]] = field(default_factory=dict)


def journalled(entry: Entry, model: Model, written: SessionChanges) -> list[Attempt]:
    """From the operation's own changes, so one that a policy rejected or a later one undid counts too."""
    readded = readded_positions(entry.changes, written.tables)
    changes = [change for position, change in enumerate(entry.changes) if position not in readded]
    found: dict[tuple[Key, Action], Attempt] = {}
    for owner in table_owners(model):
        fields = {written.column(each): each for each in owner._meta.local_concrete_fields}
        for change in (change for change in changes if change.table == written.table(owner)):
            table = written.tables[change.table]
            key = tuple(str(_known(change).get(column)) for column in written.columns(key_fields(owner)))
            action, names = action_of(table, change), change.after.keys() & fields.keys()
            if action == "update":
                names = {n for n in names - config().unscored.columns(table) if not is_automatic(fields[n])}
            is_own = owner is table_owners(model)[0] or (key, action) in found
            if is_own or (action == "update" and every_row(model).filter(pk=key[0]).exists()):
                attempt = found.setdefault((key, action), Attempt(action, key))
                attempt.values |= {fields[name]: decode(table.column(name), change.after[name]) for name in names}
    for each in model._meta.many_to_many:
        for key, other, action in _links(changes, each, written):
            if (key, "delete") not in found:
                attempt = found.get((key, "insert")) or found.setdefault((key, "update"), Attempt("update", key))
                (attempt.values if action == "insert" else attempt.unlinked).setdefault(each, []).append(other)
    return [each for each in found.values() if each.action != "update" or each.values or each.unlinked]


def _links(changes: list[RowChange], many: Any, written: SessionChanges) -> Iterator[tuple[Key, Any, Action]]:
    relation = relation_of(many)
    if relation and relation.onward and not relation.type_field:
        for change in (change for change in changes if change.table == written.table(relation.link)):
            if (action := action_of(written.tables[change.table], change)) != "update":
                here, there = (_known(change).get(written.column(end)) for end in (relation.back, relation.onward))
                yield (str(here),), there, action


def _known(change: RowChange) -> dict[str, str | None]:
    return change.before | change.context | change.after | change.key


def refused(entry: Entry, model: Model) -> list[Attempt]:
    """A request that the host turned down left no change, so its view is asked which model it serves."""
    exchange = entry.operation.as_exchange()
    if not exchange.is_write or not (exchange.failed or (exchange.is_3xx and not entry.changes)):
        return []
    try:
        match = resolve(exchange.request.path)
    except Resolver404:
        return []
    served, action = _model_of(match), _action_of(match, exchange.request.method)
    if not (served and action and table_owners(model)[0] in table_owners(served)):
        return []
    known = fields_of(model)
    values = {known[name]: value for name, value in exchange.fields if name in known}
    values |= {each: listed(value) for each, value in values.items() if each.many_to_many}
    keys: list[Key | None] = [] if action == "insert" else list(_keys(match, exchange, model))
    return [Attempt(action, key, True, values) for key in keys or [None]]


def _view(match: ResolverMatch) -> Any:
    """As Django REST framework, class-based views and the admin leave it on the function."""
    return next(filter(None, (getattr(match.func, name, None) for name in ("cls", "view_class", "model_admin"))), None)


def _model_of(match: ResolverMatch) -> Model | None:
    view = _view(match)
    serializer = getattr(getattr(view, "serializer_class", None), "Meta", None)
    found = (getattr(each, "model", None) for each in (getattr(view, "queryset", None), view, serializer))
    return next((each for each in found if isinstance(each, type) and hasattr(each, "_meta")), None)


def _action_of(match: ResolverMatch, method: str) -> Action | None:
    if name := getattr(match.func, "actions", {}).get(method.lower()):
        return _BY_NAME.get(name.removeprefix("bulk_"))
    if method == "POST" and (named := _BY_NAME.get(re.split("[-_]", match.url_name or "")[-1])):
        return named
    return None if method == "POST" and match.kwargs.keys() & {"pk", "object_id"} else _BY_METHOD.get(method)


def _keys(match: ResolverMatch, exchange: Exchange, model: Model) -> list[Key]:
    lookup = getattr(_view(match), "lookup_field", "pk")
    given = [value for name, value in match.kwargs.items() if name in (lookup, "object_id")]
    given = given or list(match.kwargs.values())[-1:]
    if in_body := [item for name, value in exchange.fields if name == "ids" for item in listed(value)]:
        lookup, given = "pk", in_body
    with suppress(ValidationError, ValueError, TypeError, FieldError):
        return keys_in(every_row(model).filter(**{f"{lookup}__in": given}))
    return []
