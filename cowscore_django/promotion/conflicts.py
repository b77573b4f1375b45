"""Lock the rows that a promotion writes, and compare three values: before, the agent's, and production's now."""

from collections.abc import Iterator, Mapping

from cowscore_django.apply.net_writer import HIDDEN
from cowscore_django.host.models import stamp_columns
from cowscore_django.host.secrets import shown
from cowscore_django.host.soft_deletes import action_of, is_soft_delete, soft_columns
from cowscore_django.host.stored_values import same_to_host
from cowscore_django.host.trees import tree_columns
from cowscore_django.live import rows as live
from cowscore_django.live.drift import current_rows, drift
from cowscore_django.promotion.merge import merge
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.quoting import quoted
from cowscore_django.promotion.results import Clash
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table

__all__ = ["quoted", "row_conflicts", "schema_conflicts"]


def schema_conflicts(plan: Plan, today: Mapping[str, Table]) -> Iterator[Clash]:
    for name, rows in plan.by_table().items():
        if name not in today:
            yield plan.clash("constraint", rows[0], "is in a table that no longer exists.")
            continue
        for row in rows:
            if lost := sorted({*row.key, *row.after} - today[name].by_name.keys()):
                yield plan.clash("constraint", row, f"has a value for {lost[0]}, a column that no longer exists.")
                break


def row_conflicts(plan: Plan, today: Mapping[str, Table]) -> Iterator[Clash]:
    """An ignored row that no longer fits is left out of the plan instead. Rows without a key are left to `apply`."""
    for name, rows in plan.by_table().items():
        table = today[name]
        if not table.key or table.key != plan.tables[name].key:
            continue
        # The stronger lock also keeps production from adding a child to a row that is being deleted.
        groups: dict[live.Lock, list[NetRow]] = {"FOR UPDATE OF t": [], "FOR NO KEY UPDATE OF t": []}
        for row in rows:
            groups["FOR UPDATE OF t" if action_of(table, row) == "delete" else "FOR NO KEY UPDATE OF t"].append(row)
        for lock, group in groups.items():
            for row, now in zip(group, current_rows(table, group, lock), strict=True):
                yield from _compare(plan, table, row, now)


def _compare(plan: Plan, table: Table, row: NetRow, now: Values | None) -> Iterator[Clash]:
    counts, at_stake = plan.work.is_compared(row), _at_stake(table, row)
    compared = [name for name in at_stake if name not in plan.work.incidental(table)] if counts else []
    moved = drift(table, row, now, ())
    kind = moved.kind if moved else ""
    if kind == "exists":
        if row.derived or _vacated(plan, row):
            return
        if counts:
            yield plan.clash("exists", row, "is new in the session, and production has a row with that key too.")
        else:
            plan.leave_out(row)
    elif kind == "gone":
        if counts and (compared or (action_of(table, row) == "delete" and not row.derived)):
            why = HIDDEN if live.hides_rows(table) else "no longer exists in production"
            yield plan.clash("gone", row, f"{why}.")
        elif not row.derived:
            plan.leave_out(row)
    elif kind == "soft_deleted" and compared:
        yield plan.clash("gone", row, "has been deleted in production.")
    elif now is not None:
        seen, numbering = row.context | row.before, tree_columns(table)  # `trees` compares those
        moved_columns = [name for name in at_stake if name in seen and seen[name] != now.get(name, seen[name])]
        for name in (name for name in moved_columns if name not in numbering):
            if name in row.after:
                fits = merge(plan, table, row, name, now[name])
            else:  # of a row that is being deleted
                is_edit = name in compared and name not in stamp_columns(table)
                fits = not is_edit or same_to_host(table, name, seen[name], now[name])
            if not fits:
                yield _changed(plan, table, row, name, now)


def _at_stake(table: Table, row: NetRow) -> list[str]:
    """
    The columns in which an edit by production would be lost: those that an update writes, or all of a deleted row's.

    What the host's triggers wrote is not at stake, because they fire again on the real data.
    """
    if row.action != "update":
        return [] if row.derived else list(row.before)
    if is_soft_delete(table, row) and not soft_columns(table).isdisjoint(row.direct):
        return list(dict.fromkeys([*row.direct, *row.context]))
    return row.direct


def _vacated(plan: Plan, row: NetRow) -> bool:
    """Whether the session freed this primary key, by giving its row another one."""
    return any(other.action == "update" and (other.table, other.key) == (row.table, row.key) for other in plan.rows)


def _changed(plan: Plan, table: Table, row: NetRow, name: str, now: Values) -> Clash:
    sides = (row.context | row.before, row.after, now)
    before, agent, production = (shown(table, {name: side.get(name)})[name] for side in sides)
    if action_of(table, row) == "delete":
        agent, ours = "(deleted)", "the agent deleted the row"
    else:
        ours = f"the agent made it {quoted(agent)}"
    what = f"has changed: {name} was {quoted(before)}, {ours}, and production now has {quoted(production)}."
    return plan.clash("changed", row, what, column=name, before=before, agent=agent, production=production)
