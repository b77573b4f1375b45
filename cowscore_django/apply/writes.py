"""Write rows of a net with as few statements as their shapes allow."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache, partial

from cowscore_django.capture import catalog
from cowscore_django.database import execute
from cowscore_django.driver import Driver, sql
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table

_Shape = tuple[str, str, tuple[str, ...], tuple[str, ...]]  # action, table, key and columns
_ORDER = {"delete": 0, "update": 1, "insert": 2}  # free unique values before anything takes them


def write(
    driver: Driver, tables: Mapping[str, Table], rows: Iterable[NetRow], hiding: Collection[str] = ()
) -> list[NetRow]:
    """
    Returns the updates whose row does not exist. Deleting a row that is already gone is no error, except in the tables
    named in `hiding`, where row-level security may only be hiding it.
    """
    groups: dict[_Shape, list[NetRow]] = {}
    shape_of = cache(partial(_shape, tables))
    for row in rows:
        if shape := shape_of(row.table, row.action, tuple(row.key), tuple(row.after)):
            groups.setdefault(shape, []).append(row)
    missing = []
    for (action, name, key, columns), group in sorted(groups.items(), key=lambda item: _ORDER[item[0][0]]):
        table = tables[name]
        query = _statement(table, action, key, columns)
        # Without a key, equal rows can only be told apart by taking them one at a time.
        for batch in [group] if table.key or action == "insert" else ([row] for row in group):
            cursor = execute(driver, query, [_parameter(batch, key, columns)])
            if action == "delete" and name in hiding and cursor.rowcount < len(batch):
                missing += batch
            if action == "update" and cursor.rowcount < len(batch):
                found = {place for (place,) in cursor}
                missing += [row for place, row in enumerate(batch, 1) if place not in found]
    return missing


def exists(driver: Driver, table: Table, row: NetRow) -> bool:
    key = tuple(sorted(row.key))
    return bool(execute(driver, _statement(table, "find", key, ()), [_parameter([row], key, ())]).rowcount)


def _parameter(rows: list[NetRow], key: tuple[str, ...], columns: tuple[str, ...]) -> str:
    values = [[*map(row.key.__getitem__, key), *map(row.after.__getitem__, columns)] for row in rows]
    return json.dumps(values, ensure_ascii=False)


def _shape(
    tables: Mapping[str, Table], name: str, action: str, key: tuple[str, ...], columns: tuple[str, ...]
) -> _Shape | None:
    """None for an update with nothing to write."""
    columns = tuple(sorted(column for column in columns if not tables[name].by_name[column].generated))
    if action == "update" and not columns:
        return None
    return action, name, () if action == "insert" else tuple(sorted(key)), columns


@lru_cache(maxsize=256)
def _statement(table: Table, action: str, key: tuple[str, ...], columns: tuple[str, ...]) -> str:
    def value(place: int, name: str) -> sql.Composed:
        # The type's name is the server's own format_type(), and so is quoted already.
        return sql.SQL("(s.v ->> {})::{}").format(place, sql.SQL(table.by_name[name].type))

    target = sql.Identifier(table.schema, table.relname)
    source = sql.SQL("jsonb_array_elements($1::jsonb) WITH ORDINALITY AS s (v, place)")
    values = [value(len(key) + place, name) for place, name in enumerate(columns)]
    if action == "insert":
        insert = sql.SQL("INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM {}")
        names = sql.SQL(", ").join(map(sql.Identifier, columns))
        return insert.format(target, names, sql.SQL(", ").join(values), source).as_string()

    same = sql.SQL("t.{} = {}" if table.key else "u.{}::text IS NOT DISTINCT FROM {}::text")
    where = sql.SQL(" AND ").join(same.format(sql.Identifier(n), value(place, n)) for place, n in enumerate(key))
    where = sql.SQL("{} AND {}").format(where, catalog.own_rows(table, "t" if table.key else "u"))
    if not table.key:
        one = sql.SQL("(t.tableoid, t.ctid) = (SELECT u.tableoid, u.ctid FROM {} u WHERE {} LIMIT 1)")
        where = one.format(target, where)
    if action == "find":
        query = sql.SQL("SELECT FROM {} t, {} WHERE {}").format(target, source, where)
    elif action == "delete":
        query = sql.SQL("DELETE FROM {} t USING {} WHERE {}").format(target, source, where)
    else:
        assignments = [sql.SQL("{} = {}").format(sql.Identifier(n), v) for n, v in zip(columns, values, strict=True)]
        update = sql.SQL("UPDATE {} t SET {} FROM {} WHERE {} RETURNING s.place")
        query = update.format(target, sql.SQL(", ").join(assignments), source, where)
    return query.as_string()
