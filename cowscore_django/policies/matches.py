"""Which of an operation's changes a rule matches."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db.models import Field, ManyToManyField

from cowscore_django.conf import config
from cowscore_django.host.models import fields_by_column, model_for_label, model_of, table_name
from cowscore_django.host.soft_deletes import action_of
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


def matches(
    rule: RowRule, changes: Sequence[RowChange], tables: Mapping[str, Table], readded: Collection[int]
) -> Iterator[Match]:
    """`readded` has the positions of links that were removed and added again. The caller applies `rows_over`."""
    model = Selectors([rule.model])
    fields = Selectors(f"*.{name}" for name in rule.fields)
    watched = {
        name: (fields.columns(table), config().unscored.columns(table) if rule.model == "*" else frozenset[str]())
        for name, table in tables.items()
        if (not config().unscored.table(table) if rule.model == "*" else model.table(table))
    }
    for position, change in enumerate(changes):
        # A rule that names a link's own fields still sees it: `created_by` (say) may differ in the new row.
        if change.table not in watched or (position in readded and not rule.fields):
            continue
        table = tables[change.table]
        if _applies(rule, table, change, *watched[change.table]):
            yield Match(position, identity(change.table, change.key), action_of(table, change), table.label)
    yield from (match for match in _link_owners(rule, changes) if match.position not in readded)


def _applies(rule: RowRule, table: Table, change: RowChange, named: frozenset[str], ignored: frozenset[str]) -> bool:
    """`named` are the columns of the rule's `fields`. An update to only `ignored` columns is no change."""
    action = action_of(table, change)
    if not rule.fields:
        changed = change.action != "update" or action == "delete" or not ignored.issuperset(change.after)
        return changed and (not rule.actions or action in rule.actions)
    if action == "delete" and "delete" in rule.actions:
        return bool(named)
    if change.action == "delete" or (rule.actions and change.action not in rule.actions):
        return False
    if change.action == "insert":
        return any(is_set(table, table.column(name), change.after.get(name)) for name in named)
    return not named.isdisjoint(change.after)


def is_set(table: Table, column: Column, text: str | None) -> bool:
    """Whether a new row's value differs from the field's default."""
    field = fields_by_column(model_of(table)).get(column.name)
    if not isinstance(field, Field) or (callable(field.default) and field.default not in (list, dict)):
        return text is not None
    try:
        return bool(field.to_python(decode(column, text)) != field.to_python(field.get_default()))
    except (ValidationError, TypeError, ValueError):
        return text is not None


def _link_owners(rule: RowRule, changes: Sequence[RowChange]) -> Iterator[Match]:
    """A many-to-many link added or removed is an update of the row that owns it: joining a group changes the user."""
    model = model_for_label(rule.model)
    if model is None or (rule.actions and "update" not in rule.actions):
        return
    meta, own_table, named = model._meta, table_name(model), {name.lower() for name in rule.fields}
    owners = {
        field.m2m_db_table(): field.m2m_column_name()
        for field in meta.many_to_many
        if isinstance(field, ManyToManyField) and (not rule.fields or field.name.lower() in named)
    }
    if not owners:
        return
    created_or_deleted = {
        (change.action, *change.key.values())
        for change in changes
        if change.table == own_table and change.action != "update"
    }
    for position, change in enumerate(changes):
        if change.table not in owners or not (change.before or change.after):
            continue
        owner = (change.context | change.before | change.after).get(owners[change.table])
        # Links that come or go with their owner are part of its insert or delete, not an update. The exception is a
        # rule that names the field and no action, which also matches the links of a new row.
        sees_new_rows = bool(rule.fields) and not rule.actions
        if ("delete", owner) in created_or_deleted or (("insert", owner) in created_or_deleted and not sees_new_rows):
            continue
        yield Match(position, identity(own_table, {meta.pk.column or "": owner}), "update", meta.label)
