"""Read, and lock, rows of the real data in the journal's own text form."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from django.db import connection

from cowscore_django.capture import catalog
from cowscore_django.database import execute
from cowscore_django.driver import psycopg, sql
from cowscore_django.host.models import Model, key_fields, table_name
from cowscore_django.rows.changes import Values
from cowscore_django.rows.tables import Table
from cowscore_django.rows.values import split_row

Lock = Literal["", "FOR UPDATE OF t", "FOR NO KEY UPDATE OF t", "FOR SHARE OF t"]

# The settings that decide a value's text form. They must be the same as the capture trigger's.
_TEXT_FORMS = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "bytea_output": "hex",
}

# Transaction ids wrap around at 32 bits, so this asks whether the row's lies between the given one and the newest.
_WRITTEN_AFTER = """
    (t.xmin::text::bigint - {0}) & 4294967295
    BETWEEN 1 AND (pg_snapshot_xmax(pg_current_snapshot())::text::bigint - {0}) & 4294967295
"""


def driver() -> psycopg.Connection[Any]:
    """The connection under Django's, so that the host's checks see the same transaction through the ORM."""
    connection.ensure_connection()
    raw: psycopg.Connection[Any] = connection.connection
    return raw


def describe(names: Sequence[str]) -> dict[str, Table]:
    """The tables as they are today, less those that no longer exist."""
    return catalog.tables(driver(), names) if names else {}


def stored_in(model: Model) -> tuple[str, dict[str, str]]:
    """The journal's name for the table that the model's queries reach now, and for a view its columns' names there."""
    name = connection.ops.quote_name(model._meta.db_table)
    with connection.cursor() as cursor:  # through Django, where a tenant's backend sets its search path
        cursor.execute("SELECT to_regclass(%s)::oid", [name])
        [(oid,)] = cursor.fetchall()
    if oid is None:
        return table_name(model), {}
    shown = catalog.behind_view(driver(), name)
    oid = shown.get(str(key_fields(model)[0].column), (oid,))[0]
    renamed = {column: base for column, (table, base) in shown.items() if table == oid}
    return catalog.by_oid(driver(), [oid])[oid].table.name, renamed


def hides_rows(table: Table) -> bool:
    """Whether row-level security keeps some of the table's rows from us."""
    return bool(catalog.hiding_rows(driver(), catalog.relations(driver(), [table.name]).values()))


def relation(table: Table) -> sql.Identifier:
    return sql.Identifier(table.schema, table.relname)


@contextmanager
def local_settings(settings: Mapping[str, str]) -> Iterator[None]:
    """SET LOCAL for the block alone. After an error, the rollback puts them back."""
    change = "SELECT set_config(name, value, true) FROM unnest(%s::text[], %s::text[]) AS given(name, value)"
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting(name) FROM unnest(%s::text[]) AS name", [list(settings)])
        previous = [value for (value,) in cursor.fetchall()]
        cursor.execute(change, [list(settings), list(settings.values())])
        yield
        if not connection.needs_rollback:
            cursor.execute(change, [list(settings), previous])


def find(
    table: Table,
    columns: Sequence[str],
    wanted: Sequence[Sequence[str | None]],
    lock: Lock = "",
    *,
    sharing: Sequence[str] = (),
    inherited: bool = True,
    written_after: int | None = None,
) -> list[list[Values]]:
    """
    For each item of `wanted`, the rows that have its values in `columns`. Call it inside a transaction.

    With `sharing`, it returns those rows' duplicates instead: the other rows with equal values in these columns.
    Without `inherited`, the rows of tables that inherit from this one are left out. With `written_after`, a
    transaction's id, so are the rows that no later transaction has inserted or updated.
    """
    found: list[list[Values]] = [[] for _ in wanted]
    if not wanted:
        return found
    equal = [
        sql.SQL("{} = (w.v ->> {})::{}").format(sql.Identifier("t", name), place, sql.SQL(table.column(name).type))
        for place, name in enumerate(columns)
    ] + ([] if inherited else [catalog.own_rows(table, "t")])
    if written_after is not None:
        equal.append(sql.SQL(_WRITTEN_AFTER).format(written_after))
    others = sql.SQL("JOIN {} AS o ON (o.tableoid, o.ctid) <> (t.tableoid, t.ctid) AND {}").format(
        relation(table), sql.SQL(" AND ").join(sql.SQL("o.{0} = t.{0}").format(sql.Identifier(n)) for n in sharing)
    )
    query = sql.SQL(
        "SELECT w.n, ROW({all})::text FROM unnest($1::jsonb[]) WITH ORDINALITY AS w (v, n)"
        " JOIN {table} AS t ON {equal} {others} {lock}"
    ).format(
        all=sql.SQL(", ").join(sql.Identifier("o" if sharing else "t", column.name) for column in table.columns),
        table=relation(table),
        equal=sql.SQL(" AND ").join(equal),
        others=others if sharing else sql.SQL(""),
        lock=sql.SQL(lock),
    )
    with local_settings(_TEXT_FORMS):
        for place, text in execute(driver(), query.as_string(), [[json.dumps(values) for values in wanted]]):
            found[place - 1].append(dict(zip(table.by_name, split_row(text), strict=True)))
    return found
