"""
Many-to-many links that were removed and added again, which is no change.

Many hosts save a relation by clearing it and adding every link anew. What counts as a link is decided by
`conventions.link_columns`. The scorer follows links from one operation to the next, in `scoring.inputs.outcome`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cowscore_django.host.conventions import link_columns
from cowscore_django.host.generic_keys import generic_keys
from cowscore_django.host.models import all_models, fields_by_column, is_automatic, model_of
from cowscore_django.host.soft_deletes import action_of, marked_deleted, soft_columns
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import Net, NetRow
from cowscore_django.rows.tables import Table


@dataclass(frozen=True)
class LinkEnd:
    """A many-to-many relation as seen from one of its two models."""

    column: str  # the link table's foreign key to this model
    member_column: str  # and to the other
    name: str  # "assignees"
    declares: bool  # the ManyToManyField is this model's


def link_ends(table: Table) -> list[LinkEnd]:
    """Both ends, the declaring one first, if this is a ManyToManyField's table or looks like one. Otherwise none."""
    if (model := model_of(table)) is None:
        return []
    fields: list[Any] = [field for owner in all_models() for field in owner._meta.local_many_to_many]
    for field in (field for field in fields if field.remote_field.through is model):
        ours, theirs = field.m2m_column_name(), field.m2m_reverse_name()
        if table.column(ours).references and table.column(theirs).references:
            reverse = str(field.remote_field.get_accessor_name() or field.name).rstrip("+")
            return [LinkEnd(ours, theirs, field.name, True), LinkEnd(theirs, ours, reverse or field.name, False)]
    keys = fields_by_column(model)
    ends = [name for name in identifying_columns(table) if name in keys and keys[name].is_relation]
    if len(ends) != 2 or generic_keys(table):
        return []
    names = [keys[end].remote_field.get_accessor_name().rstrip("+") or table.label for end in ends]
    return [LinkEnd(ends[0], ends[1], names[0], False), LinkEnd(ends[1], ends[0], names[1], False)]


def readded_links(rows: Iterable[NetRow], tables: Mapping[str, Table]) -> set[NetRow]:
    """The rows of a net that cancel out: each removed link, and the equal link that took its place."""
    removed: dict[str, list[NetRow]] = {}
    added: dict[str, list[NetRow]] = {}
    for row in rows:
        if action_of(tables[row.table], row) == "delete":
            removed.setdefault(row.table, []).append(row)
        elif row.action == "insert" and not marked_deleted(tables[row.table], row.after):
            added.setdefault(row.table, []).append(row)
    found: set[NetRow] = set()
    for name in removed.keys() & added.keys():
        if not (columns := identifying_columns(tables[name])):
            continue
        unpaired: dict[tuple[str | None, ...], list[NetRow]] = {}
        for row in removed[name]:
            values = row.context | row.before
            # The journal drops a deleted row's secrets, and a link with an unknown value equals no other.
            if values.keys() >= set(columns) and not marked_deleted(tables[name], values):
                unpaired.setdefault(tuple(map(values.get, columns)), []).append(row)
        for row in added[name]:
            if twins := unpaired.get(tuple(map(row.after.get, columns))):
                found |= {row, twins.pop()}
    return found


def readded_positions(changes: Sequence[RowChange], tables: Mapping[str, Table]) -> set[int]:
    """As `readded_links`, for changes that are not composed into a net: the indexes of those that cancel out."""
    if all(change.action != "insert" for change in changes):
        return set()
    net = Net()
    rows = [net.add(change) for change in changes]
    found = readded_links(net, tables)
    # A link whose primary key is its two ends comes back as the same row.
    restored = {row for row in rows if row.recreated and row.action == "update" and row.void}
    links = {name for name in {row.table for row in restored} if identifying_columns(tables[name])}
    found |= {row for row in restored if row.table in links}
    return {position for position, row in enumerate(rows) if row in found}


def net_without_readded(changes: Iterable[RowChange], tables: Mapping[str, Table]) -> list[NetRow]:
    """The net of the changes, as a person should see it."""
    rows = list(Net(changes))
    readded = readded_links(rows, tables)
    return [row for row in rows if row not in readded]


def identifying_columns(table: Table) -> tuple[str, ...]:
    """Unlike the scorer, this keeps secret, random and ignored columns: a policy must see a token being replaced."""
    fields = fields_by_column(model_of(table))
    generated = {name for name, field in fields.items() if is_automatic(field)} | soft_columns(table)
    for column in table.columns:
        has_default = column.default or (column.name in fields and fields[column.name].has_default())
        if column.generated or (column.name in table.key and has_default and not column.references):
            generated.add(column.name)
    return link_columns(table, (name for name in table.by_name if name not in generated), generic_keys(table))
