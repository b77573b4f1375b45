"""A session's net for a rebuild, at a cost that follows the rows it changed and not the length of its history."""

import json
from uuid import UUID

from cowscore_django.database import execute, on_journal, queries
from cowscore_django.protocols import RecordedRequest, interpret
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import Identity, Net, NetRow, identity

_SQL = queries(__file__)
_CHECKPOINT_EVERY = 16  # operations
_ALL = 2**31 - 1


def net(session_id: UUID, version: int, setup_id: UUID | None = None) -> list[NetRow]:
    """After operation number `version`, the set-up's changes included. The rows have no context."""
    number, rows, changes = _load(session_id, version, use_checkpoint=True) if version else (0, [], [])
    if setup_id and not number:
        changes = history(setup_id, _ALL) + changes
    result = list(Net(changes, rows)) if changes else rows
    if version and (version - number >= _CHECKPOINT_EVERY or len(changes) > 50 + len(result) // 4):
        packed = [
            (r.table, r.action, r.key, r.before, r.after, r.derived, r.direct, r.updates, r.recreated) for r in result
        ]
        on_journal(lambda driver: execute(driver, _SQL["save_checkpoint"], [session_id, version, json.dumps(packed)]))
    return result


def history(session_id: UUID, version: int, setup_id: UUID | None = None) -> list[RowChange]:
    return (history(setup_id, _ALL) if setup_id else []) + _load(session_id, version, use_checkpoint=False)[2]


def created_by_reads(session_id: UUID, version: int) -> set[Identity]:
    """The rows that a request which only reads has inserted, and that no other kind of request has changed since."""
    sent = on_journal(lambda driver: execute(driver, _SQL["requests_with_changes"], [session_id, version]).fetchall())
    reads = [number for number, request in sent if interpret(RecordedRequest(*json.loads(request))).is_safe]
    params = [session_id, version, reads]
    found = on_journal(lambda driver: execute(driver, _SQL["created_by_reads"], params).fetchall())
    return {identity(table, json.loads(key)) for table, key in found}


def _load(session_id: UUID, version: int, use_checkpoint: bool) -> tuple[int, list[NetRow], list[RowChange]]:
    params = [session_id, version, use_checkpoint]
    [(number, rows, changes)] = on_journal(lambda driver: execute(driver, _SQL["since_checkpoint"], params).fetchall())
    return (
        number,
        [NetRow(t, a, k, b, n, {}, *rest) for t, a, k, b, n, *rest in json.loads(rows or "[]")],
        [RowChange(t, a, k, b, n, {}, d) for t, a, k, b, n, d in json.loads(changes or "[]")],
    )
