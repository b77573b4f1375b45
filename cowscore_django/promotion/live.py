"""Read, and lock, rows of the real data in the journal's own text form."""

from collections.abc import Sequence
from typing import Any, Literal

import psycopg
from django.db import connection
from psycopg import sql

from cowscore_django.capture import catalog
from cowscore_django.promotion.right_of_way import local_settings
from cowscore_django.rows.changes import Values
from cowscore_django.rows.tables import Table
from cowscore_django.rows.values import split_row

Lock = Literal["", "FOR UPDATE OF t", "FOR NO KEY UPDATE OF t"]

# As the capture trigger sets them.
_TEXT_FORMS = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "bytea_output": "hex",
}


def driver() -> psycopg.Connection[Any]:
    """The connection under Django's, so that the host's checks see the same transaction through the ORM."""
    connection.ensure_connection()
    raw: psycopg.Connection[Any] = connection.connection
    return raw


def describe(names: Sequence[str]) -> dict[str, Table]:
    """The tables as they are today, less those that no longer exist."""
    return catalog.tables(driver(), names) if names else {}


def relation(table: Table) -> sql.Identifier:
    return sql.Identifier(table.schema, table.relname)


def find(
    table: Table, columns: Sequence[str], wanted: Sequence[Sequence[str | None]], lock: Lock = ""
) -> list[list[Values]]:
    """For each of `wanted`, the rows that have those values in `columns`."""
    found: list[list[Values]] = [[] for _ in wanted]
    if not wanted:
        return found
    names = [sql.Identifier(f"v{index}") for index in range(len(columns))]
    query = sql.SQL(
        "SELECT w.n, ROW({all})::text FROM unnest({arrays}) WITH ORDINALITY AS w({names}, n)"
        " JOIN {table} AS t ON {equal} {lock}"
    ).format(
        all=sql.SQL(", ").join(sql.Identifier("t", column.name) for column in table.columns),
        arrays=sql.SQL(", ").join(sql.SQL("{}::text[]").format(list(part)) for part in zip(*wanted, strict=True)),
        names=sql.SQL(", ").join(names),
        table=relation(table),
        equal=sql.SQL(" AND ").join(
            sql.SQL("{} = w.{}::{}").format(sql.Identifier("t", column), name, sql.SQL(table.column(column).type))
            for column, name in zip(columns, names, strict=True)
        ),
        lock=sql.SQL(lock),
    )
    with local_settings(_TEXT_FORMS):
        for place, text in driver().execute(query):
            found[place - 1].append(dict(zip(table.by_name, split_row(text), strict=True)))
    return found
