"""Decide on a column that both the session and production have changed."""

from decimal import Decimal

from cowscore_django.host.models import stamp_columns
from cowscore_django.host.names import row_name
from cowscore_django.host.secrets import shown
from cowscore_django.host.stored_values import same_to_host
from cowscore_django.promotion.intent import NUMBERS
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.quoting import quoted
from cowscore_django.redaction import Masker
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table


def overwrite_warning(table: Table, key: Values, column: str, agent: str | None, production: str | None) -> str:
    """For an ignored column that the request set, and that production has changed since. Takes journalled texts."""
    ours, theirs = _quoted(table, column, agent, production)
    return Masker().text(
        f"{row_name(table, key)}: the agent's {column}, {ours}, replaces the {theirs} that production has set since. "
        "The column is ignored, so that is no conflict."
    )


def merge(plan: Plan, table: Table, row: NetRow, name: str, now: str | None) -> bool:
    """Settle one column of an update, where production now has `now`, by changing `plan`. False is a conflict."""
    before, after, kind = row.before.get(name), row.after[name], table.column(name).kind
    if same_to_host(table, name, before, after):  # saved again, but not changed: an encrypted value, say
        plan.leave_out_column(row, name)
        return True
    if same_to_host(table, name, before, now):
        return True
    if name in stamp_columns(table) and not plan.chosen(row, name):
        # A time must not run backwards, so the later one stays. The texts sort as their times do.
        if kind not in ("datetime", "date") or (now or "") > (after or ""):
            plan.leave_out_column(row, name)
        return True
    if name in plan.work.incidental(table):
        return _merge_ignored(plan, table, row, name, now)
    return same_to_host(table, name, after, now) and _is_agreement(plan, table, row, name)


def _merge_ignored(plan: Plan, table: Table, row: NetRow, name: str, now: str | None) -> bool:
    before, after, kind = row.before.get(name), row.after[name], table.column(name).kind
    sums = {plan.work.intent(number).arithmetic(table, name) for number, _ in plan.writes(row, name)}
    if kind in NUMBERS and sums != {""}:
        return sums == {"added"} and _add(plan, table, row, name, now)
    if plan.is_before_skipped(row, name, now):
        return True
    # In an `operation()` block, `stock -= 1` and `save()` cannot be told from a choice.
    may_be_count = kind in ("int", "decimal") and not plan.requested(row, name)
    if plan.chosen(row, name) and not may_be_count:
        if not same_to_host(table, name, after, now):
            plan.warnings.append(overwrite_warning(table, row.key, name, after, now))
        return True
    if may_be_count and plan.work.incidental(table) != table.by_name.keys():
        was, ours, theirs = _quoted(table, name, before, after, now)
        plan.warnings.append(
            f"{row_name(table, row.key)} keeps production's {name}, {theirs}. The session took it from {was} to "
            f"{ours}: if it is a count, it now lacks that change."
        )
    plan.leave_out_column(row, name)
    return True


def _add(plan: Plan, table: Table, row: NetRow, name: str, now: str | None) -> bool:
    """Count the session's part on top of production's, unless the two together have taken more than there was."""
    before, after, theirs = (Decimal(text or 0) for text in (row.before.get(name), row.after[name], now))
    if not all(number.is_finite() for number in (before, after, theirs)):
        return False
    total = theirs + after - before
    if total < 0 <= min(after, theirs):
        return False
    row.before[name] = now
    plan.recompute(row, name, f"{total:f}")
    return True


def _is_agreement(plan: Plan, table: Table, row: NetRow, name: str) -> bool:
    """
    Both made it the same value. That is no agreement if both took the last two tickets, leaving 0, or if both marked
    a seat as sold and made an order for it. So a number must have come from the request, and so must any value that
    an operation wrote along with new rows.
    """
    creates = any(
        change.action == "insert" and plan.work.counts(change)
        for number, _ in plan.writes(row, name)
        for change in plan.work.steps[number].changes
    )
    if table.column(name).kind in (*NUMBERS, "json") and not table.column(name).references:
        return plan.requested(row, name) and not creates
    return plan.requested(row, name) or not creates


def _quoted(table: Table, column: str, *texts: str | None) -> list[str]:
    return [quoted(shown(table, {column: text})[column]) for text in texts]
