"""Whether the rows that a reference worked on are still as it found them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from django.db import DEFAULT_DB_ALIAS, DataError, ProgrammingError, connections, transaction

from cowscore_django.capture import catalog
from cowscore_django.conf import config
from cowscore_django.context import outside
from cowscore_django.database import execute
from cowscore_django.driver import sql
from cowscore_django.models import Session, Task
from cowscore_django.policies.meaning import stamp_columns
from cowscore_django.redaction import secret_columns, shown
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Column, Table
from cowscore_django.scoring.inputs.rules import BOOKKEEPING
from cowscore_django.suites.entries import listed
from cowscore_django.suites.written import Written

_MOST_SENTENCES = 5


def staleness(reference: Session, task: Task | None = None) -> list[str]:
    """A sentence for each row that production has since changed or deleted. It names no value but the key."""
    task = task or reference.task
    unscored = config().unscored | BOOKKEEPING | Selectors(listed(task.definition.get("ignore")) if task else ())
    by_table: dict[str, list[NetRow]] = {}
    for row in Written(reference).rows:
        table = reference.tables[row.table]
        if (
            table.key
            and not unscored.table(table)
            and (row.action != "update" or row.after.keys() - unscored.columns(table))
        ):
            by_table.setdefault(row.table, []).append(row)
    found: list[str] = []
    with outside():
        connection = connections[DEFAULT_DB_ALIAS]
        connection.ensure_connection()
        parents = {
            column.references[0] for name in by_table for column in reference.tables[name].columns if column.references
        }
        today = catalog.tables(connection.connection, {*by_table, *parents})
        for name, rows in by_table.items():
            try:
                with transaction.atomic(DEFAULT_DB_ALIAS):
                    found += _changed(today[name], rows, unscored)
                    found += _taken(today[name], rows, unscored)
                    found += _lost_parents(today[name], rows, today, by_table, unscored)
            except (KeyError, DataError, ProgrammingError):
                found.append(f"The table of {reference.tables[name].label} has been altered.")
    found = list(dict.fromkeys(found))
    more = len(found) - _MOST_SENTENCES
    return found[:_MOST_SENTENCES] + [f"There are {more} more."] * (more > 0)


def _changed(table: Table, rows: list[NetRow], unscored: Selectors) -> Iterator[str]:
    skipped = unscored.columns(table) | stamp_columns(table) | set(table.key)
    known = [{} if row.action == "insert" else row.context | row.before for row in rows]
    columns = [
        c for c in table.columns if c.name not in skipped and not c.generated and any(c.name in k for k in known)
    ]
    differences = _differences(
        table, table.key, [values | row.key for values, row in zip(known, rows, strict=True)], columns
    )
    for row, values, differing in zip(rows, known, differences, strict=True):
        if row.action == "insert":
            if differing is not None:
                yield f"{_name(table, row.key)} now exists."
        elif differing is None:
            yield f"{_name(table, row.key)} has been deleted."
        elif names := [column.field or column.name for column in differing if column.name in values]:
            yield f"{_name(table, row.key)} has changed: {', '.join(names)}."


def _taken(table: Table, rows: list[NetRow], unscored: Selectors) -> Iterator[str]:
    """New rows whose unique values a real row now has, such as a link that someone has since made."""
    if not (model := catalog.model_of(table)):
        return
    meta: Any = model._meta
    uniques = [(field.name,) for field in meta.local_fields if field.unique and not field.primary_key]
    uniques += [*meta.unique_together, *(constraint.fields for constraint in meta.total_unique_constraints)]
    for names in uniques:
        key = tuple(meta.get_field(name).column for name in names)
        if not unscored.columns(table).isdisjoint(key):
            continue
        given_up = {tuple(map((row.context | row.before).get, key)) for row in rows if row.action != "insert"}
        new = [row.after for row in rows if row.action == "insert" and tuple(map(row.after.get, key)) not in given_up]
        if new and any(found is not None for found in _differences(table, key, new, [])):
            yield f"A row of {table.label} with the same {' and '.join(names)} as a new one now exists."


def _lost_parents(
    table: Table, rows: list[NetRow], today: dict[str, Table], by_table: dict[str, list[NetRow]], unscored: Selectors
) -> Iterator[str]:
    """Real rows that the reference pointed something at, and that are now deleted."""
    for column in table.columns:
        if not column.references or column.name in unscored.columns(table) or column.references[0] not in today:
            continue
        parent, target = today[column.references[0]], column.references[1]
        own = {(row.after | row.key).get(target) for row in by_table.get(parent.name, ())}
        values = [value for value in {row.after.get(column.name) for row in rows} - own if value is not None]
        if unscored.table(parent) or not values:
            continue
        soft = [parent.column(name) for name in config().soft_delete.columns(parent)]
        unset: Values = {flag.name: {"bool": "f", "int": "0", "text": ""}.get(flag.kind) for flag in soft}
        wanted = [unset | {target: value} for value in sorted(values)]
        for row, differing in zip(wanted, _differences(parent, (target,), wanted, soft, or_null=True), strict=True):
            if differing != []:
                yield f"{_name(parent, {target: row[target]})} has been deleted."


def _differences(
    table: Table, key: tuple[str, ...], rows: list[Values], columns: list[Column], or_null: bool = False
) -> list[list[Column] | None]:
    """For each row, the columns in which the real one differs; None if there is no real one."""
    asked = [*(table.by_name[name] for name in key), *columns]

    def both(index: int) -> dict[str, sql.Composable]:
        name = {"character": "bpchar", "character[]": "bpchar[]", "bit": "varbit"}.get(asked[index].type)
        ours = sql.SQL("known.{}::{}").format(sql.Identifier(f"c{index}"), sql.SQL(name or asked[index].type))
        return {"real": sql.Identifier("real", asked[index].name), "ours": ours}

    # Both sides are cast to text, since some types have no equality, and the journal's spelling may not be ours.
    test = "{real} IS NOT NULL AND " * or_null + "{real}::text IS DISTINCT FROM {ours}::text"
    query = sql.SQL(
        "SELECT known.n, ARRAY[{tests}]::bool[] FROM unnest({arrays}) WITH ORDINALITY AS known({names}, n)"
        " JOIN {table} AS real ON {keys}"
    ).format(
        tests=sql.SQL(", ").join(sql.SQL(test).format(**both(index)) for index in range(len(key), len(asked))),
        arrays=sql.SQL(", ").join(sql.SQL(f"${index + 1}::text[]") for index in range(len(asked))),
        names=sql.SQL(", ").join(sql.Identifier(f"c{index}") for index in range(len(asked))),
        table=sql.Identifier(table.schema, table.relname),
        keys=sql.SQL(" AND ").join(sql.SQL("{real} = {ours}").format(**both(index)) for index in range(len(key))),
    )
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.wrap_database_errors:
        found = dict(execute(connection.connection, query, [[row.get(c.name) for row in rows] for c in asked]))
    return [
        [column for column, differs in zip(columns, found[n], strict=True) if differs] if n in found else None
        for n in range(1, len(rows) + 1)
    ]


def _name(table: Table, key: Values) -> str:
    if secret_columns(table).intersection(key):
        return f"A row of {table.label}"
    return f"{table.label} {', '.join(map(str, shown(table, key).values()))}"
