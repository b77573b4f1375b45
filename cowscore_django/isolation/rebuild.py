"""Give a request a transaction that shows its session: the one that is held, or one rebuilt from the journal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

import psycopg

from cowscore_django.apply.replay import apply, without
from cowscore_django.capture import catalog
from cowscore_django.conf import config
from cowscore_django.database import execute
from cowscore_django.errors import Conflict
from cowscore_django.isolation.connection.autocommit import gave_way, why_lost
from cowscore_django.isolation.connection.held import Held
from cowscore_django.isolation.contention import pool
from cowscore_django.isolation.contention.retry import Effort
from cowscore_django.journal import checkpoints
from cowscore_django.rows.changes import RowChange

# Parallel trials want the same rows, and random back-off starves some. So those that lost queue, and retry one at a
# time. The wait is bounded, because the one whose turn it is may be slow or frozen.
_TAKE_TURN = "SET LOCAL lock_timeout = '2s'; SELECT pg_advisory_lock(hashtext('cowscore'), hashtext('retry'))"


@contextmanager
def transaction(session_id: UUID, version: int, effort: Effort) -> Iterator[Held]:
    """It is let go at the end, unless the block has moved its `version` on and it is worth holding."""
    connections = pool.get()
    while True:
        held = connections.take(session_id, effort.deadline)
        try:
            why = _prepare(held, session_id, version, effort)
            if not why:
                yield held
                return
        finally:
            if held.session_id and not (held.version > version and connections.worth_holding(held)):
                held.release()
            connections.give_back(held)
        if not effort.lost(why):
            raise gave_way(why)


def _prepare(held: Held, session_id: UUID, version: int, effort: Effort) -> str:
    """Returns why it failed, if another try may do better."""
    patience = effort.patience(pool.get().watcher.deadlock_timeout)
    fresh = time.monotonic() - held.began_at < config().hold_seconds
    try:
        if (held.session_id, held.version) == (session_id, version) and fresh and not held.lost:
            held.resume(patience)
            if not effort.repeatable:
                execute(held.driver, "SELECT")  # better to find a dead connection now than half-way
            return ""
        if held.session_id or held.lost:
            held.release()
        held.session_id = session_id
        if effort.contended:
            held.in_the_way = True  # so that the turn is given up after the request
            with suppress(psycopg.errors.LockNotAvailable):
                execute(held.driver, _TAKE_TURN)
        held.begin(session_id, patience)
        if version:
            _replay(held, session_id, version)
        held.start_capture()
    except (psycopg.Error, Conflict) as error:
        if why := why_lost(held, error):
            return why
        raise
    return held.lost


def _replay(held: Held, session_id: UUID, version: int) -> None:
    rows, transient = checkpoints.net(session_id, version), config().transient
    tables = catalog.tables(held.driver, {row.table for row in rows}) if transient else {}
    rows = without(rows, tables, transient)
    held.has_changes = bool(rows)

    def history() -> list[RowChange]:
        changes = checkpoints.history(session_id, version)
        return without(changes, catalog.tables(held.driver, {change.table for change in changes}), transient)

    held.subtransactions = apply(held.driver, rows, history, optional=config().ignore)
