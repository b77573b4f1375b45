"""Conflicts with rows that a promotion does not write: those that it refers to, and those that refer to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.db import connection
from django.db.models import DO_NOTHING

from cowscore_django.conf import config
from cowscore_django.host.foreign_keys import ForeignKeys, Pointer, Target
from cowscore_django.host.generic_keys import generic_children
from cowscore_django.host.models import creation_time_columns, model_of, table_name, table_owners
from cowscore_django.host.names import row_name
from cowscore_django.host.soft_deletes import action_of, marked_deleted, soft_columns
from cowscore_django.live import rows as live
from cowscore_django.live.drift import is_after, lost_targets
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.results import Clash
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import Identity, NetRow, identity
from cowscore_django.rows.tables import Table

_FOREIGN_KEYS_TO = """
    SELECT c.conrelid::regclass::text, child.attname, parent.attname
    FROM pg_constraint c
    JOIN pg_attribute child ON (child.attrelid, child.attnum) = (c.conrelid, c.conkey[1])
    JOIN pg_attribute parent ON (parent.attrelid, parent.attnum) = (c.confrelid, c.confkey[1])
    WHERE c.contype = 'f' AND c.conparentid = 0 AND cardinality(c.conkey) = 1
      AND c.confrelid = to_regclass(format('%%I.%%I', %s::text, %s::text))
"""


@dataclass(frozen=True)
class _IncomingKey:
    """A foreign key that points at the table of a deleted row."""

    table: str
    column: str
    target_column: str
    content_type: Values = field(default_factory=dict)  # of a generic key: the type's column, and its value


def lost_parents(plan: Plan) -> Iterator[Clash]:
    """
    Yield a conflict for each foreign key that the plan writes, if production has since deleted or soft-deleted its
    target.

    An ignored row or column causes no conflict. If its foreign key's target is really gone, this changes `plan`: an
    insert is left out whole, and an update loses that column.
    """
    keys = ForeignKeys()
    pointers = [
        (row, pointer)
        for row in plan.rows
        for pointer in keys.pointers(plan.tables[row.table], row.context | row.after, list(row.after))
    ]
    wanted = {pointer.target for _, pointer in pointers}
    makers = {target: row for row in plan.rows for target in _targets(row.table, row.after) if target in wanted}
    losses = lost_targets(wanted - makers.keys(), plan.work.session.created_at, _own_delete_marks(plan))
    gone = {target for target, loss in losses.items() if loss == "gone"}
    # Leaving out an ignored row can orphan the ignored rows that refer to it, so repeat until none is left.
    while orphans := [(r, p) for r, p in pointers if p.target in gone and _is_ignored(plan, r, p) and not p.generic]:
        pointers = list(set(pointers).difference(orphans))
        for row, pointer in orphans:
            if row.action == "update":
                plan.leave_out_column(row, pointer.column)
            else:
                plan.leave_out(row)
                gone |= {target for target in _targets(row.table, row.after) if makers.get(target) is row}
    lost = gone | {target for target, loss in losses.items() if loss == "soft_deleted"}
    for row, pointer in pointers:
        if pointer.target in lost and plan.work.is_compared(row) and not _is_ignored(plan, row, pointer):
            if pointer.generic and _deleted_by_session(plan, pointer.target):
                continue  # The session deleted the target itself, and this row (an audit entry, say) records that.
            what = f"refers by {pointer.column} to a row of {pointer.target[0]} that has been deleted in production."
            yield plan.clash("gone", row, what)


def new_children(plan: Plan, today: Mapping[str, Table]) -> Iterator[Clash]:
    """Rows that production has attached to a row that the session deletes. Nobody has reviewed their loss."""
    children = _Children(plan)
    for name, rows in plan.by_table().items():
        table = plan.tables[name]
        deleted = [row for row in rows if action_of(table, row) == "delete"]
        if not deleted or config().unscored.table(table):
            continue
        keys = _incoming_keys(today[name])
        tables = live.describe([key.table for key in keys])
        for key in keys:
            child = tables.get(key.table)
            if child is None or not child.key or config().unscored.table(child):
                continue
            for row, child_key in children.first_new(child, key, deleted):
                how = "now refers to it" if row.action == "delete" else "refers to it, and is new or has changed"
                what = f"cannot be deleted: in production, {row_name(child, child_key)} {how}."
                yield plan.clash("referenced", row, what)


class _Children:
    """Tells the children that production has added from those that the session saw."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.written = {identity(row.table, row.key): row for row in plan.rows}

    def first_new(self, child: Table, key: _IncomingKey, parents: list[NetRow]) -> Iterator[tuple[NetRow, Values]]:
        """Each parent that has a new row in `child`, with the primary key of one such row."""
        if key.content_type:
            parents = [row for row in parents if (row.table, *row.key.values()) not in self._deleted_as_subclass]
        for parent, found in self._suspects(child, key, parents):
            for values in found:
                child_key = {part: values[part] for part in child.key}
                ours = self.written.get(identity(child.name, child_key))
                if ours and (ours.action == "delete" or key.column in ours.after):
                    continue
                seen = identity(child.name, child_key), key.column, values[key.column]
                if parent.action == "delete" or not (marked_deleted(child, values) or seen in self._seen_by_session):
                    yield parent, child_key
                    break

    def _suspects(
        self, child: Table, key: _IncomingKey, parents: list[NetRow]
    ) -> Iterator[tuple[NetRow, list[Values]]]:
        """
        A hard delete dealt with every child that it saw, so any other is new. A soft delete may leave its children in
        place, so there only those count that production has written since: created, moved here or edited.
        """
        groups: dict[int | None, list[NetRow]] = defaultdict(list)
        for row in parents:
            since = self.plan.work.transactions.get(self.plan.deleted_by(row))
            groups[None if row.action == "delete" else since].append(row)
        columns, times = [key.column, *key.content_type], creation_time_columns(child)
        for since, rows in groups.items():
            wanted = [[(row.context | row.before).get(key.target_column), *key.content_type.values()] for row in rows]
            for row, found in zip(rows, live.find(child, columns, wanted, written_after=since), strict=True):
                if row.action != "delete" and since is None:  # the journal was restored, so only times are left
                    began = self.plan.deleted_at(row)
                    yield row, [values for values in found if any(is_after(values[name], began) for name in times)]
                else:
                    yield row, found

    @cached_property
    def _seen_by_session(self) -> set[tuple[Identity, str, str | None]]:
        """Each value of each row that it wrote. An earlier step of the promotion makes those look newly written."""
        return {
            (identity(change.table, change.key), name, text)
            for change in self.plan.work.changes
            for name, text in (change.context | change.after).items()
        }

    @cached_property
    def _deleted_as_subclass(self) -> set[tuple[str | None, ...]]:
        """The parent models' rows of deleted objects. Django leaves the generic children of those rows in place."""
        return {
            (table_name(parent), *row.key.values())
            for row in self.plan.rows
            if row.action == "delete" and (model := model_of(self.plan.tables[row.table]))
            for parent in table_owners(model)[1:]
        }


def _incoming_keys(table: Table) -> list[_IncomingKey]:
    with connection.cursor() as cursor:
        cursor.execute(_FOREIGN_KEYS_TO, [table.schema, table.relname])
        keys = [_IncomingKey(child.replace('"', ""), column, target) for child, column, target in cursor.fetchall()]
    model = model_of(table)  # a key with `db_constraint=False` is known only to it
    relations: list[Any] = list(model._meta.get_fields(include_parents=False, include_hidden=True)) if model else []
    keys += [
        _IncomingKey(table_name(each.field.model), each.field.column, each.field.target_field.column)
        for each in relations
        if getattr(each, "on_delete", None) not in (None, DO_NOTHING) and not getattr(each.field, "db_constraint", True)
    ]
    return keys + [
        _IncomingKey(generic.table, generic.object_column, table.key[0], {generic.type_column: generic.content_type})
        for generic in (generic_children(table) if len(table.key) == 1 else ())
    ]


def _targets(table: str, values: Values) -> Iterator[Target]:
    return ((table, column, text) for column, text in values.items() if text is not None)


def _is_ignored(plan: Plan, row: NetRow, pointer: Pointer) -> bool:
    table = plan.tables[row.table]
    if row.action == "update":
        return pointer.column in config().unscored.columns(table)
    return config().unscored.table(table)


def _deleted_by_session(plan: Plan, target: Target) -> bool:
    table, column, text = target
    return any(c.action == "delete" and c.table == table and c.before.get(column) == text for c in plan.work.changes)


def _own_delete_marks(plan: Plan) -> set[tuple[str, str | None]]:
    return {
        (change.table, change.after.get(column))
        for change in plan.work.changes
        for column in soft_columns(plan.tables[change.table])
    }
