"""Describe tables as they are today, from PostgreSQL's catalog and the host's models."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Field, ForeignKey

from cowscore_django.database import execute, execute_often, queries
from cowscore_django.driver import Driver, sql
from cowscore_django.host.models import fields_by_column, key_fields, model_for_table, table_name
from cowscore_django.host.selectors import aliases_of
from cowscore_django.rows.changes import Values
from cowscore_django.rows.tables import Column, Kind, Table
from cowscore_django.rows.values import split_row

_SQL = queries(__file__)
SHAPES = _SQL["shapes"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("int2", "int4", "int8"), "int"),
    **dict.fromkeys(("float4", "float8"), "float"),
    **dict.fromkeys(("json", "jsonb"), "json"),
    **dict.fromkeys(("time", "timetz"), "time"),
    **dict.fromkeys(("timestamp", "timestamptz"), "datetime"),
    "bool": "bool",
    "numeric": "decimal",
    "uuid": "uuid",
    "bytea": "bytes",
    "date": "date",
}
_CATEGORIES: dict[str, Kind] = {"A": "array", "S": "text", "E": "text"}


@dataclass(frozen=True)
class Relation:
    """A table, or one partition of it."""

    table: Table
    order: tuple[str, ...]  # a partition's columns need not be in its root's order
    shape: str
    row_security: bool
    virtual: tuple[str, ...]  # its virtual generated columns
    virtual_query: str  # which works them out from a row's text
    triggered: bool = False  # the host has triggers or rules on it
    rewritten: bool = False  # one of them runs before each update, and can change the values that are written


_relations: dict[int, Relation] = {}
_oids: dict[str, int] = {}


def knows(shapes: Iterable[tuple[Any, ...]]) -> bool:
    """Whether these tables' rows can be read without another query."""
    return all(
        oid in _relations and _relations[oid].shape == shape and not _relations[oid].virtual for oid, shape, _ in shapes
    )


def own_rows(table: Table, alias: str) -> sql.Composed:
    """A condition that leaves out the rows of tables that inherit from this one. `ONLY` would miss partitions too."""
    condition = sql.SQL("coalesce(pg_partition_root({0}.tableoid), {0}.tableoid) = {1}::regclass")
    return condition.format(sql.Identifier(alias), sql.Identifier(table.schema, table.relname).as_string())


def hiding_rows(driver: Driver, relations: Iterable[Relation]) -> set[str]:
    """The names of those on which row-level security applies to this connection's role."""
    return {
        table.name
        for table in (relation.table for relation in relations if relation.row_security)
        if execute(driver, _SQL["row_security"], [table.schema, table.relname]).fetchone() == (True,)
    }


def is_intercepted(driver: Driver, table: Table) -> bool:
    """Whether one of the host's triggers could redirect a write to this table."""
    return execute(driver, _SQL["intercepted"], [table.schema, table.relname]).fetchone() == (True,)


def behind_view(driver: Driver, name: str) -> dict[str, tuple[int, str]]:
    """For each column of a view that shows a table's column as it is: that table's oid, and the column's name there."""
    return {shown: (oid, column) for shown, oid, column in execute(driver, _SQL["behind_view"], [name])}


def virtual_values(driver: Driver, relation: Relation, row: str) -> Values:
    [(text,)] = execute(driver, relation.virtual_query, [row])
    return dict(zip(relation.virtual, split_row(text), strict=True))


def from_shapes(driver: Driver, shapes: Iterable[tuple[Any, ...]]) -> dict[int, Relation]:
    """Relations for the result of SHAPES. Only one that is new or has changed costs a query."""
    found = {}
    for oid, shape, before_update in shapes:
        relation = _relations.get(oid)
        if relation is None or relation.shape != shape:
            relation = _describe(driver, oid, shape)
        flags = (before_update is not None, bool(before_update))
        if flags != (relation.triggered, relation.rewritten):
            relation = replace(relation, triggered=flags[0], rewritten=flags[1])
        found[oid] = _relations[oid] = relation
    return found


def by_oid(driver: Driver, oids: Iterable[int]) -> dict[int, Relation]:
    return from_shapes(driver, execute_often(driver, "cowscore_shapes_of", SHAPES, oids).fetchall())


def relations(driver: Driver, names: Iterable[str]) -> dict[str, Relation]:
    """By the journal's name for them. One that no longer exists is left out."""
    wanted = set(names)
    found: dict[str, Relation] = {}
    for search in (False, True):
        missing = wanted - found.keys()
        if search and missing:
            _oids.update({name: oid for oid, name in execute(driver, _SQL["find"], [list(missing)])})
        if oids := [_oids[name] for name in missing if name in _oids]:
            found.update({r.table.name: r for r in by_oid(driver, oids).values() if r.table.name in wanted})
    return found


def tables(driver: Driver, names: Iterable[str]) -> dict[str, Table]:
    return {name: relation.table for name, relation in relations(driver, names).items()}


def _describe(driver: Driver, oid: int, shape: str) -> Relation:
    [(text,)] = execute(driver, _SQL["describe"], [oid])
    found = json.loads(text)
    model = model_for_table(found["name"]) or model_for_table(found["relname"])
    fields = fields_by_column(model)
    key = found["key"]
    if model and not key:
        key = [field.column for field in key_fields(model)]
    table = Table(
        name=found["name"],
        schema=found["schema"],
        relname=found["relname"],
        columns=tuple(_column(column, fields.get(column["name"])) for column in found["columns"]),
        key=tuple(key) if set(key) <= set(found["order"]) else (),
        model=model._meta.label if model else None,
        aliases=(*(aliases_of(model) if model else ()), *({found["relname"]} - {found["name"]})),
    )
    # The server has quoted the expressions and the types.
    expressions = ", ".join(f"({expression})::{type}" for _, expression, type in found["virtual"])
    query = f"SELECT ROW({expressions})::text FROM (SELECT ($1::text::{found['own_type']}).*) t"
    virtual = tuple(name for name, *_ in found["virtual"])
    return Relation(table, tuple(found["order"]), shape, found["row_security"], virtual, query)


def _column(found: dict[str, Any], field: Field[Any, Any] | None) -> Column:
    references = found["references"] and tuple(found["references"])
    if not references and isinstance(field, ForeignKey):  # db_constraint=False
        references = (table_name(field.target_field.model), field.target_field.column)
    kind = _kind(found["base"], found["category"])
    return Column(
        name=found["name"],
        type=found["type"],
        kind=kind,
        item_kind=_kind(*found["item"]) if kind == "array" and found["item"] else None,
        field=field.name if field else None,
        default=found["default"],
        generated=found["generated"],
        references=references,
    )


def _kind(type_name: str, category: str) -> Kind:
    return _KINDS.get(type_name) or _CATEGORIES.get(category, "other")
