"""Line up the rows and effects of two outcomes. Each gets a slot, which is the same in every run of the requests."""

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import Any

from cowscore_django.effects.registry import for_payload
from cowscore_django.host import bookkeeping
from cowscore_django.host.links import identifying_columns
from cowscore_django.host.soft_deletes import marked_deleted
from cowscore_django.host.stored_values import as_host_reads
from cowscore_django.live import rows as live
from cowscore_django.live.drift import current_rows
from cowscore_django.redaction import Masker
from cowscore_django.reruns.outcome import AnyEffect, Outcome
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import Identity, NetRow, identity
from cowscore_django.rows.tables import Table
from cowscore_django.rows.values import decode

EffectSlot = tuple[int, str, int]  # the operation's number, the kind, and which of that kind

# What goes to a cache or to Redis depends on what happens to be there, and is not what a reviewer decides on.
_UNCOMPARED_KINDS = ("cache", "redis")
_COMPARED_STATES = ("held", "blocked", "failed")
_UNCOMPARED_DETAIL = ("origin", "caller", "remedy", "reason", "retry", "size")


@dataclass(frozen=True)
class EffectView:
    shown: dict[str, Any]  # masked
    content: dict[str, Any] = field(repr=False)  # all that would go out, secrets included


def is_bookkeeping(table: Table) -> bool:
    return bookkeeping.unscored().table(table)


def new_keys(outcome: Outcome) -> set[Identity]:
    return {identity(row.table, row.key) for row in outcome.rows if row.action == "insert"}


def row_slots(outcome: Outcome, shared_keys: Collection[Identity]) -> dict[Hashable, NetRow]:
    """A row goes by its key. A new one whose key the other outcome lacks goes by its place among such rows."""
    slots: dict[Hashable, NetRow] = {}
    seen = Counter[Hashable]()
    for row in outcome.rows:
        key, is_new = identity(row.table, row.key), row.action == "insert"
        name = (row.table, "" if is_new and key not in shared_keys else repr(sorted(row.key.items())), is_new)
        slots[(*name, seen[name])] = row
        seen[name] += 1
    return slots


def effect_slots(outcome: Outcome) -> dict[EffectSlot, EffectView]:
    slots, masker = {}, Masker()
    for step in outcome.steps:
        seen = Counter[str]()
        listed = [e for e in step.effects if e.state in _COMPARED_STATES and e.kind not in _UNCOMPARED_KINDS]
        for effect in sorted(listed, key=lambda e: _sorted(e.detail.get("to"))):  # recipients often come from a set
            detail = {name: value for name, value in effect.detail.items() if name not in _UNCOMPARED_DETAIL}
            detail |= {"to": _sorted(detail["to"])} if "to" in detail else {}
            shown = {"summary": effect.summary, **masker.data(detail), "state": effect.state}
            slots[step.number, effect.kind, seen[effect.kind]] = EffectView(shown, _content(effect) or shown)
            seen[effect.kind] += 1
    return slots


def _content(effect: AnyEffect) -> dict[str, Any] | None:
    if effect.state != "held" or effect.payload is None:
        return None
    adapter, payload = for_payload(effect.kind, bytes(effect.payload))
    return adapter.content(payload)


def _sorted(recipients: Any) -> list[str]:
    return sorted(map(str, recipients if isinstance(recipients, list) else [recipients]))


def comparable(table: Table, column: str, text: str | None) -> Any:
    """A value as JSON. That of an encrypted field is its plain value, and so must not be shown."""
    read = None if text is None else as_host_reads(table, column, text)
    if isinstance(read, str | int | float | dict | list):
        return read
    return decode(table.column(column), text) if read is None or table.column(column).kind == "json" else str(read)


def look_up_untouched(approved: Outcome, rerun: Outcome) -> None:
    """
    Fill in `rerun.standing`, from inside its transaction. The app may have written less this time only because
    production has already set that value, added that link or deleted that row.
    """
    written = {identity(row.table, row.key): row for row in rerun.rows}
    wanted: dict[str, list[NetRow]] = {}
    for row in approved.rows:
        same = written.get(identity(row.table, row.key))
        covered = same and (same.action != "update" or row.after.keys() <= same.after.keys() | same.context.keys())
        if not (covered or row.void or is_bookkeeping(approved.tables[row.table])):
            wanted.setdefault(row.table, []).append(row)
    for name, table in live.describe(list(wanted)).items():
        old = [row for row in wanted[name] if row.action != "insert" and table.key and set(table.key) == set(row.key)]
        for row, now in zip(old, current_rows(table, old), strict=True):
            rerun.standing[identity(name, row.key)] = now
        for row in (row for row in wanted[name] if row.action == "insert"):
            rerun.standing[identity(name, row.key)] = _equal_link(table, row)


def _equal_link(table: Table, row: NetRow) -> Values | None:
    columns = identifying_columns(table)
    ends = [name for name in columns if table.column(name).references and row.after.get(name) is not None]
    [found] = live.find(table, ends, [[row.after[name] for name in ends]]) if ends else [[]]
    alike = (link for link in found if all(link[name] == row.after.get(name) for name in columns))
    return next((link for link in alike if not marked_deleted(table, link)), None)
