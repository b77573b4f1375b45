"""Unique keys: the database's own, and those that the UNIQUE setting declares."""

import re
from dataclasses import dataclass

from django.db import connection

from cowscore_django.conf import config
from cowscore_django.errors import Conflict
from cowscore_django.host.soft_deletes import soft_columns
from cowscore_django.rows.changes import Values
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table

_INDEXES = """
    SELECT (SELECT string_agg(pg_get_indexdef(indexrelid, n, true), ' ') FROM generate_series(1, indnkeyatts) n),
           coalesce(pg_get_expr(indpred, indrelid), ''), indexprs IS NOT NULL
    FROM pg_index
    WHERE indisunique AND NOT indisprimary AND indrelid = to_regclass(format('%%I.%%I', %s::text, %s::text))
"""
_NAME = re.compile(r"""'[^']*'|"([^"]+)"|(\w+)""")


@dataclass(frozen=True)
class UniqueKey:
    table: str
    columns: tuple[str, ...]
    conditions: frozenset[str] = frozenset()  # columns that decide whether a row holds its value at all
    folded: bool = False  # case-insensitive

    def value(self, row: Values) -> tuple[str, ...] | None:
        """None when a part is NULL, which clashes with nothing."""
        parts = tuple(text for name in self.columns if (text := row.get(name)) is not None)
        if len(parts) < len(self.columns):
            return None
        return tuple(part.casefold() for part in parts) if self.folded else parts

    def involves(self, columns: Values) -> bool:
        return any(name in columns for name in (*self.columns, *self.conditions))


def declared_keys(table: Table) -> list[UniqueKey]:
    """The keys in the UNIQUE setting. They do not apply to soft-deleted rows."""
    columns = {name: column.name for column in table.columns for name in (column.field, column.name)}
    keys = [names for owner, keys in config().unique.items() if Selectors([owner]).table(table) for names in keys]
    if unknown := [name for names in keys for name in names if name not in columns]:
        raise Conflict(f"UNIQUE names {unknown[0]!r}, which is not stored in the table of {table.label}.")
    soft = soft_columns(table)
    parts = (tuple(columns[name] for name in names if columns[name] not in soft) for names in keys)
    return [UniqueKey(table.name, part, soft) for part in parts if part]


def indexed_keys(table: Table) -> list[UniqueKey]:
    """The unique indexes. One on an expression is taken as case-insensitive: it is nearly always lower() or upper()."""
    with connection.cursor() as cursor:
        cursor.execute(_INDEXES, [table.schema, table.relname])
        indexes = cursor.fetchall()
    keys = []
    for definition, predicate, computed in indexes:
        columns = _columns_in(table, definition)
        folded = computed or any(table.column(name).type.endswith("citext") for name in columns)
        keys.append(UniqueKey(table.name, columns, frozenset(_columns_in(table, predicate)), folded))
    return keys


def _columns_in(table: Table, sql: str) -> tuple[str, ...]:
    names = (quoted or bare for quoted, bare in _NAME.findall(sql))
    return tuple(dict.fromkeys(name for name in names if name in table.by_name))
