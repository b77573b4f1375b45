"""Lock the rows that a promotion writes, and compare three values: before, the agent's, and production's now."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from cowscore_django.policies.meaning import action_of, marked_deleted
from cowscore_django.promotion import live
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.results import Clash
from cowscore_django.redaction import shown
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table

_LONGEST_QUOTE = 80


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
    """Bookkeeping that no longer fits is taken out of the plan instead. Rows without a key are left to `apply`."""
    for name, rows in plan.by_table().items():
        table = today[name]
        if not table.key or table.key != plan.tables[name].key:
            continue
        groups: dict[live.Lock, list[NetRow]] = {"FOR UPDATE OF t": [], "FOR NO KEY UPDATE OF t": []}
        for row in rows:
            groups["FOR UPDATE OF t" if row.action == "delete" else "FOR NO KEY UPDATE OF t"].append(row)
        for lock, group in groups.items():
            keys = [[row.key[column] for column in table.key] for row in group]
            for row, found in zip(group, live.find(table, table.key, keys, lock), strict=True):
                yield from _compare(plan, table, row, found[0] if found else None)


def _compare(plan: Plan, table: Table, row: NetRow, now: Values | None) -> Iterator[Clash]:
    counts = plan.work.counts(row)
    if row.action == "insert":
        if now is None or row.derived or _vacated(plan, row):
            return
        if counts:
            yield plan.clash("exists", row, "is new in the session, and production has a row with that key too.")
        else:
            plan.leave_out(row)
        return
    own = row.direct if row.action == "update" else [] if row.derived else row.before
    compared = [name for name in own if name not in plan.work.incidental(table)] if counts else []
    if now is None:
        if counts and (compared or (row.action == "delete" and not row.derived) or action_of(table, row) != row.action):
            yield plan.clash("gone", row, "no longer exists in production.")
        elif not row.derived:
            plan.leave_out(row)
        return
    if compared and marked_deleted(table, now) and not marked_deleted(table, row.context | row.before):
        yield plan.clash("gone", row, "has been deleted in production.")
        return
    for name in compared:
        if name in row.before and name in now and row.before[name] != now[name]:
            yield _changed(plan, table, row, name, now)
    for name in plan.work.stamps[row.table] & row.after.keys():
        # Whoever follows "updated at" must not see it run backwards. These text forms sort as their times do.
        if now[name] != row.before.get(name) and (now[name] or "") > (row.after[name] or ""):
            plan.keep_productions(row, name)


def _vacated(plan: Plan, row: NetRow) -> bool:
    """Whether the session moved the row that had this key to another."""
    return any(other.action == "update" and (other.table, other.key) == (row.table, row.key) for other in plan.rows)


def _changed(plan: Plan, table: Table, row: NetRow, name: str, now: Values) -> Clash:
    before, agent, production = (shown(table, {name: part.get(name)})[name] for part in (row.before, row.after, now))
    if row.action == "delete":
        agent, ours = "(deleted)", "the agent deleted the row"
    else:
        ours = f"the agent made it {quoted(agent)}"
    what = f"has changed: {name} was {quoted(before)}, {ours}, and production now has {quoted(production)}."
    return plan.clash("changed", row, what, column=name, before=before, agent=agent, production=production)


def quoted(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
