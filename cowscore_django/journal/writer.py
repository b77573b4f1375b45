"""Mask an operation and commit it, on a connection of our own, before its response leaves."""

import json
from datetime import datetime, timezone
from functools import lru_cache, partial

from cowscore_django.conf import config
from cowscore_django.context import Draft
from cowscore_django.database import execute, on_journal, queries
from cowscore_django.errors import Busy
from cowscore_django.journal.lease import Lease
from cowscore_django.limits import too_large
from cowscore_django.rows.tables import Table

_SQL = queries(__file__)
_dumps = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))
_DATA = ("request_headers", "request_body", "response_headers", "response_body", "rulings")
_PROSE = ("label", "query")
_TEXT = ("method", "route", "actor", "actor_name", "decision", "error")


def learn_secrets(draft: Draft) -> None:
    """What has a name teaches the masker the values to look for in what has none."""
    draft.masker.learn_named([draft.request_headers, draft.request_body, draft.response_headers, draft.response_body])


def append(lease: Lease, draft: Draft) -> None:
    masker = draft.masker
    operation = _dumps(
        {
            **{name: masker.data(getattr(draft, name)) for name in _DATA},
            **{name: masker.prose(getattr(draft, name)) for name in _PROSE},
            **{name: masker.text(getattr(draft, name)) for name in _TEXT},
            "path": masker.value(draft.path),
            "id": str(lease.token),
            "session_id": str(lease.session_id),
            "number": draft.number,
            "status_code": draft.status_code,
            "statements": draft.statements,
            "attempts": draft.attempts,
            "started_at": draft.started_at.isoformat(),
            "finished_at": datetime.now(timezone.utc).isoformat(),
        }
    )
    models = {name: table.model or "" for name, table in draft.tables.items()}
    changes = _dumps(
        [
            (c.table, models[c.table], c.action, c.key, c.before, c.after, c.context, c.derived, c.origin)
            for c in draft.changes
        ]
    )
    effects = _dumps([(e.kind, e.state, masker.text(e.summary), masker.data(e.detail), e.key) for e in draft.effects])
    payloads = [effect.payload for effect in draft.effects]
    size = len(operation) + len(changes) + len(effects) + sum(len(payload or b"") for payload in payloads)
    room = config().limits.megabytes * 2**20 - lease.size - size
    if (draft.changes or draft.effects) and room < 0:
        raise too_large()
    sealed = draft.seal() if draft.seal else None
    if sealed and len(sealed) > room / 2:
        sealed = None  # the work itself comes first, and it can still be promoted by its rows
    size += len(sealed or b"")
    schema = "{" + ",".join(_described(table) for table in draft.tables.values()) + "}"
    params = [lease.session_id, lease.token, len(draft.changes), size, schema, operation, changes, effects, payloads]
    query, params = _SQL["append"], [*params, sealed]
    if not (draft.changes or draft.effects or sealed):
        query, params = _SQL["append_read"], [lease.session_id, lease.token, size, operation]
    if on_journal(lambda driver: execute(driver, query, params).fetchone()) != (True,):
        raise Busy("The session was closed or taken over while this request ran. Nothing of it was kept.")
    lease.spent = True


@lru_cache(maxsize=256)
def _described(table: Table) -> str:
    return _dumps({table.name: table.to_json()})[1:-1]
