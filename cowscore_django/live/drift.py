"""Has production moved? Promotion refuses work for it, and a reference becomes stale by it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from django.utils import timezone
from django.utils.dateparse import parse_datetime

from cowscore_django.host.foreign_keys import Target
from cowscore_django.host.models import auto_now_columns
from cowscore_django.host.soft_deletes import marked_deleted, soft_columns
from cowscore_django.live import rows as live
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table

# "flagged" is a soft delete that has no time, so it may be older than the session.
Loss = Literal["gone", "soft_deleted", "flagged"]


@dataclass(frozen=True)
class Drift:
    """How a real row differs from what a session saw. "exists" means that a new row's key is taken."""

    kind: Literal["exists", "gone", "soft_deleted", "changed"]
    columns: tuple[str, ...] = ()  # those that changed


def incidental_columns(table: Table, unscored: Selectors) -> frozenset[str]:
    """Columns whose changes never count: ignored ones, generated ones, and those that change with every save."""
    return unscored.columns(table) | auto_now_columns(table) | {c.name for c in table.columns if c.generated}


def current_rows(table: Table, rows: Collection[NetRow], lock: live.Lock = "") -> list[Values | None]:
    """For each row of a net, the real row that has its key, if there is one."""
    keys = [[row.key[column] for column in table.key] for row in rows]
    return [found[0] if found else None for found in live.find(table, table.key, keys, lock, inherited=False)]


def drift(table: Table, row: NetRow, now: Values | None, columns: Iterable[str]) -> Drift | None:
    """Compare the real row, `now`, with the row as the session found it. Only `columns` can count as changed."""
    if row.action == "insert":
        return None if now is None else Drift("exists")
    if now is None:
        return Drift("gone")
    seen = row.context | row.before
    if marked_deleted(table, now) and not marked_deleted(table, seen):
        return Drift("soft_deleted")
    changed = tuple(name for name in columns if name in seen and name in now and seen[name] != now[name])
    return Drift("changed", changed) if changed else None


def lost_targets(
    targets: Iterable[Target], since: datetime, own_marks: Collection[tuple[str, str | None]] = ()
) -> dict[Target, Loss]:
    """
    Which of the rows that a session refers to has production deleted?

    A soft delete from before `since` does not count, because the session saw it. Nor does one in `own_marks`: the
    table and the time of each soft delete that the session made itself, and that may have been promoted already.
    """
    grouped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, column, text in sorted(targets):
        grouped[name, column].append(text)
    tables = live.describe(list({name for name, _ in grouped}))
    lost: dict[Target, Loss] = {}
    for (name, column), texts in grouped.items():
        if (table := tables.get(name)) is None or column not in table.by_name:
            continue
        texts = [text for text in texts if _fits_type(table, column, text)]
        times = [part for part in soft_columns(table) if table.column(part).kind == "datetime"]
        for text, found in zip(texts, live.find(table, [column], [[text] for text in texts]), strict=True):
            if not found:
                lost[name, column, text] = "gone"
            elif any((name, found[0][part]) not in own_marks and is_after(found[0][part], since) for part in times):
                lost[name, column, text] = "soft_deleted"
            elif marked_deleted(table, found[0]) and not any(found[0][part] for part in times):
                lost[name, column, text] = "flagged"
    return lost


def is_after(text: str | None, start: datetime) -> bool:
    """Whether a timestamp, in PostgreSQL's text form, is later than `start`."""
    moment = parse_datetime(text or "")
    if moment is None:
        return False
    moment, start = (timezone.make_aware(time) if timezone.is_naive(time) else time for time in (moment, start))
    return moment > start


def _fits_type(table: Table, column: str, text: str) -> bool:
    """A generic foreign key is often a text column, and may hold a value that its target's type cannot."""
    kind = table.column(column).kind
    return text.lstrip("-").isdecimal() if kind == "int" else len(text) == 36 if kind == "uuid" else True
