"""A goes under B in the session, and B under A in production: each is fine alone, and together they are a cycle."""

from collections.abc import Iterable, Iterator, Mapping

from cowscore_django.database import execute
from cowscore_django.driver import sql
from cowscore_django.host.models import stamp_columns
from cowscore_django.host.names import row_name
from cowscore_django.live import rows as live
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.results import Clash
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow, identity
from cowscore_django.rows.tables import Table

# UNION drops what it has seen, so this ends on a cycle too.
_ANCESTORS = """
    WITH RECURSIVE above (id) AS (
        SELECT unnest($1::text[])::{type}
        UNION SELECT t.{parent}::{type} FROM {table} t JOIN above ON t.{id} = above.id
    )
    SELECT id::text FROM above WHERE id IS NOT NULL
"""


def new_cycles(plan: Plan, today: Mapping[str, Table]) -> Iterator[Clash]:
    """Call this after the net has been written. Nothing else refers to a new row, so only an update closes a cycle."""
    for name, rows in plan.by_table().items():
        table = today[name]
        for column in table.columns:
            if not column.references or column.references[0] != name or column.name in stamp_columns(table):
                continue
            if moved := [row for row in rows if row.action == "update" and row.after.get(column.name)]:
                yield from _cycles(plan, table, column.name, column.references[1], moved)


def _cycles(plan: Plan, table: Table, parent: str, target: str, moved: list[NetRow]) -> Iterator[Clash]:
    above = _lock_ancestors(table, parent, target, (row.after[parent] for row in moved))
    for row in moved:
        path: dict[str | None, Values] = {}
        step = row.after[parent]
        while step not in path and (node := above.get(step)):
            path[step], step = node, node[parent]
        if step != row.after[parent]:
            continue
        keys = [{name: node[name] for name in table.key} for node in path.values()]
        if keys[-1:] != [row.final_key]:
            continue  # it hangs from a cycle that it is no part of
        for key, node in zip(keys, path.values(), strict=True):
            if not _was_seen(plan, table, parent, row, key, node[parent]):
                below = row_name(table, {name: above[node[parent]][name] for name in table.key})
                what = f"would be its own ancestor: in production, {row_name(table, key)} now has {below} as {parent}."
                yield plan.clash("cycle", row, what)
                break


def _lock_ancestors(table: Table, parent: str, target: str, start: Iterable[str | None]) -> dict[str | None, Values]:
    """The lock waits for a move in flight, and keeps off the next one. What it waited for may lead further up."""
    query = sql.SQL(_ANCESTORS).format(
        type=sql.SQL(table.column(target).type),
        table=live.relation(table),
        parent=sql.Identifier(parent),
        id=sql.Identifier(target),
    )
    above: dict[str | None, Values] = {}
    wanted = set(start)
    while wanted:
        wanted |= {text for (text,) in execute(live.driver(), query, [list(wanted)])} - above.keys()
        above |= {text: {} for text in wanted}
        found = live.find(table, [target], [[text] for text in wanted], "FOR SHARE OF t")
        above |= {node[target]: node for nodes in found for node in nodes}
        wanted = {node[parent] for nodes in found for node in nodes} - above.keys() - {None}
    return above


def _was_seen(plan: Plan, table: Table, parent: str, moved: NetRow, key: Values, value: str | None) -> bool:
    """Whether the session had this step of the cycle too. Some are meant: two people are each other's partner."""
    own = identity(table.name, key)
    for change in plan.work.changes:
        if identity(change.table, change.key) == own and (change.context | change.after).get(parent) == value:
            return True
    since = plan.work.transactions.get(plan.writes(moved, parent)[-1][0])
    if since is None or parent.startswith("parent"):  # no cycle of parents is meant, however old its other steps
        return False
    return not live.find(table, table.key, [list(key.values())], written_after=since)[0]
