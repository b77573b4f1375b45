"""Which of an operation's changes a rule matches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from django.apps import apps
from django.core.exceptions import FieldDoesNotExist, ValidationError
from django.db.models import Field, ManyToManyField

from cowscore_django.conf import config
from cowscore_django.policies.meaning import action_of
from cowscore_django.policies.rules import RowRule
from cowscore_django.rows.changes import Action, RowChange
from cowscore_django.rows.net import Identity, identity
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Column, Table
from cowscore_django.rows.values import decode


@dataclass(frozen=True)
class Match:
    position: int  # of the change
    row: Identity
    action: Action
    label: str


def matches(rule: RowRule, changes: Sequence[RowChange], tables: Mapping[str, Table]) -> Iterator[Match]:
    """`rows_over` is left to the caller."""
    model = Selectors([rule.model])
    fields = Selectors(f"*.{name}" for name in rule.fields)
    watched = {
        name: (fields.columns(table), config().unscored.columns(table) if rule.model == "*" else frozenset[str]())
        for name, table in tables.items()
        if (not config().unscored.table(table) if rule.model == "*" else model.table(table))
    }
    for position, change in enumerate(changes):
        table = tables[change.table]
        if change.table in watched and _applies(rule, table, change, *watched[change.table]):
            yield Match(position, identity(change.table, change.key), action_of(table, change), table.label)
    yield from _links(rule, changes)


def _applies(rule: RowRule, table: Table, change: RowChange, named: frozenset[str], hidden: frozenset[str]) -> bool:
    action = action_of(table, change)
    if not rule.fields:
        changed = change.action != "update" or action == "delete" or not hidden.issuperset(change.after)
        return changed and (not rule.actions or action in rule.actions)
    if action == "delete" and "delete" in rule.actions:
        return bool(named)
    if change.action == "delete" or (rule.actions and change.action not in rule.actions):
        return False
    if change.action == "insert":
        return any(_set(table, table.column(name), change.after.get(name)) for name in named)
    return not named.isdisjoint(change.after)


def _set(table: Table, column: Column, text: str | None) -> bool:
    """Whether a new row's value is off the field's default."""
    try:
        field = apps.get_model(table.model or "")._meta.get_field(column.field or "")
    except (ValueError, LookupError, FieldDoesNotExist):
        return text is not None
    if not isinstance(field, Field) or (callable(field.default) and field.default not in (list, dict)):
        return text is not None
    try:
        return bool(field.to_python(decode(column, text)) != field.to_python(field.get_default()))
    except (ValidationError, TypeError, ValueError):
        return text is not None


def _links(rule: RowRule, changes: Sequence[RowChange]) -> Iterator[Match]:
    """A many-to-many link added or removed is an update of the row that owns it: joining a group changes the user."""
    if rule.actions and "update" not in rule.actions:
        return
    try:
        meta = apps.get_model(rule.model)._meta
    except (ValueError, LookupError):
        return
    owners = {
        field.m2m_db_table(): field.m2m_column_name()
        for field in meta.many_to_many
        if isinstance(field, ManyToManyField) and (not rule.fields or field.name in rule.fields)
    }
    if not owners:
        return
    whole = {
        (change.action, *change.key.values())
        for change in changes
        if change.table == meta.db_table and change.action != "update"
    }
    for position, change in enumerate(changes):
        if change.table not in owners or not (change.before or change.after):
            continue
        owner = (change.context | change.before | change.after).get(owners[change.table])
        # The links of a row that is created or deleted go with it, unless the rule is about those very links.
        if ("delete", owner) in whole or (("insert", owner) in whole and not (rule.fields and not rule.actions)):
            continue
        yield Match(position, identity(meta.db_table, {meta.pk.column or "": owner}), "update", meta.label)
