"""Conflicts with rows that a promotion does not write: those that it refers to, and those that refer to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime

from django.db import connection
from django.utils import timezone
from django.utils.dateparse import parse_datetime

from cowscore_django.conf import config
from cowscore_django.policies.meaning import soft_columns
from cowscore_django.promotion import live
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.references import Link, References, Target
from cowscore_django.promotion.results import Clash, row_name
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow, identity
from cowscore_django.rows.tables import Table

_FOREIGN_KEYS_TO = """
    SELECT c.conrelid::regclass::text, child.attname, parent.attname
    FROM pg_constraint c
    JOIN pg_attribute child ON (child.attrelid, child.attnum) = (c.conrelid, c.conkey[1])
    JOIN pg_attribute parent ON (parent.attrelid, parent.attnum) = (c.confrelid, c.confkey[1])
    WHERE c.contype = 'f' AND c.conparentid = 0 AND cardinality(c.conkey) = 1
      AND c.confrelid = to_regclass(format('%%I.%%I', %s::text, %s::text))
"""


def lost_parents(plan: Plan) -> Iterator[Clash]:
    """New references to rows that are gone. Bookkeeping with such a reference is taken out of the plan instead."""
    references = References()
    links = [
        (row, link)
        for row in plan.rows
        for link in references.links(plan.tables[row.table], row.context | row.after, list(row.after))
    ]
    wanted = {link.target for _, link in links}
    makers = {target: row for row in plan.rows for target in _targets(row.table, row.after) if target in wanted}
    gone, soft_deleted = _look_up(plan, wanted - makers.keys())
    while orphans := [
        (row, link) for row, link in links if link.target in gone and _dispensable(plan, row, link) and not link.generic
    ]:
        links = list(set(links).difference(orphans))
        for row, link in orphans:
            if row.action == "update":
                plan.keep_productions(row, link.column)
            else:
                plan.leave_out(row)
                gone |= {target for target in _targets(row.table, row.after) if makers.get(target) is row}
    lost = gone | soft_deleted
    for row, link in links:
        if link.target in lost and plan.work.counts(row) and not _dispensable(plan, row, link):
            if link.generic and _deleted_by_session(plan, link.target):
                continue  # a log of the delete itself
            what = f"refers by {link.column} to a row of {link.target[0]} that has been deleted in production."
            yield plan.clash("gone", row, what)


def new_children(plan: Plan, today: Mapping[str, Table]) -> Iterator[Clash]:
    """Rows that have come to refer to a deleted row. A cascade in the database would take them along, unreviewed."""
    written = {identity(row.table, row.key): row for row in plan.rows}
    for name, rows in plan.by_table().items():
        if not (deleted := [row for row in rows if row.action == "delete" and plan.work.counts(row)]):
            continue
        with connection.cursor() as cursor:
            cursor.execute(_FOREIGN_KEYS_TO, [today[name].schema, today[name].relname])
            keys = [(child.replace('"', ""), column, target) for child, column, target in cursor.fetchall()]
        children = live.describe([child for child, _, _ in keys])
        for child_name, column, target in keys:
            child = children.get(child_name)
            if child is None or not child.key or config().unscored.table(child):
                continue
            found = live.find(child, [column], [[row.before.get(target)] for row in deleted])
            for row, referring in zip(deleted, found, strict=True):
                for values in referring:
                    key = {part: values[part] for part in child.key}
                    ours = written.get(identity(child.name, key))
                    if ours is None or not (ours.action == "delete" or column in ours.after):
                        what = f"cannot be deleted: in production, {row_name(child, key)} now refers to it."
                        yield plan.clash("referenced", row, what)
                        break


def _targets(table: str, values: Values) -> Iterator[Target]:
    return ((table, column, text) for column, text in values.items() if text is not None)


def _dispensable(plan: Plan, row: NetRow, link: Link) -> bool:
    table = plan.tables[row.table]
    if row.action == "update":
        return link.column in config().unscored.columns(table)
    return config().unscored.table(table)


def _deleted_by_session(plan: Plan, target: Target) -> bool:
    table, column, text = target
    changes = (change for step in plan.work.steps.values() if not step.rejected for change in step.changes)
    return any(c.action == "delete" and c.table == table and c.before.get(column) == text for c in changes)


def _look_up(plan: Plan, targets: set[Target]) -> tuple[set[Target], set[Target]]:
    """Those that do not exist, and those that production has soft-deleted since the session began."""
    grouped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, column, text in targets:
        grouped[name, column].append(text)
    tables = live.describe(list({name for name, _ in grouped}))
    ours = {
        (change.table, text)
        for step in plan.work.steps.values()
        for change in step.changes
        for text in map(change.after.get, soft_columns(plan.tables[change.table]))
    }
    gone, soft_deleted = set(), set()
    for (name, column), texts in grouped.items():
        if (table := tables.get(name)) is None or column not in table.by_name:
            continue
        texts = [text for text in texts if _fits(table, column, text)]
        # Only a time tells production's delete from one that the agent had in front of it.
        moments = [part for part in soft_columns(table) if table.column(part).kind == "datetime"]
        for text, found in zip(texts, live.find(table, [column], [[text] for text in texts]), strict=True):
            if not found:
                gone.add((name, column, text))
            elif any(
                (name, found[0][part]) not in ours and _later(found[0][part], plan.work.session.created_at)
                for part in moments
            ):
                soft_deleted.add((name, column, text))
    return gone, soft_deleted


def _fits(table: Table, column: str, text: str) -> bool:
    """A generic key is often text, and may hold what its target's type cannot."""
    kind = table.column(column).kind
    return text.lstrip("-").isdecimal() if kind == "int" else len(text) == 36 if kind == "uuid" else True


def _later(text: str | None, start: datetime) -> bool:
    moment = parse_datetime(text or "")
    if moment is None:
        return False
    moment, start = (timezone.make_aware(time) if timezone.is_naive(time) else time for time in (moment, start))
    return moment > start
