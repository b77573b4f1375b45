"""Give a request a transaction that shows its session: the one that is held, or one rebuilt from the journal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from cowscore_django.apply.replay import apply, without
from cowscore_django.capture import catalog
from cowscore_django.conf import config
from cowscore_django.database import execute, results
from cowscore_django.driver import psycopg
from cowscore_django.errors import Conflict
from cowscore_django.isolation.connection.autocommit import gave_way, why_lost
from cowscore_django.isolation.connection.held import HeldConnection
from cowscore_django.isolation.contention import pool
from cowscore_django.isolation.contention.retry import Retries
from cowscore_django.journal import checkpoints
from cowscore_django.rows.changes import RowChange

# Parallel trials want the same rows, and random back-off starves some. So a request that timed out on a lock retries
# in a queue, ordered by an advisory lock. The wait is bounded, because the request at the front may be slow or frozen.
_TAKE_TURN = "SET LOCAL lock_timeout = '2s'; SELECT pg_advisory_lock(hashtext('cowscore'), hashtext('retry'))"


@contextmanager
def transaction(
    session_id: UUID, version: int, retries: Retries, setup_id: UUID | None, is_empty: bool
) -> Iterator[HeldConnection]:
    """
    A connection whose transaction shows the session as of operation number `version`. `is_empty`: it is known to have
    no changes and no set-up.

    It is rolled back afterwards, unless the block journalled an operation (and so raised `held.version`) and the pool
    finds it worth holding for the next request.
    """
    connections = pool.get()
    while True:
        held = connections.take(session_id, retries.deadline)
        try:
            why = _prepare(held, session_id, version, retries, setup_id, is_empty)
            if not why:
                yield held
                return
        finally:
            if held.session_id and not (held.version > version and connections.worth_holding(held)):
                held.release()
            connections.give_back(held)
        if not retries.lost(why):
            raise gave_way(why)


def _prepare(
    held: HeldConnection, session_id: UUID, version: int, retries: Retries, setup_id: UUID | None, is_empty: bool
) -> str:
    """Resume or rebuild the transaction. Returns "" on success, or the reason for a failure that is worth a retry."""
    timeouts = retries.timeouts(pool.get().watcher.deadlock_timeout)
    fresh = time.monotonic() - held.began_at < config().hold_seconds
    try:
        if (held.session_id, held.version) == (session_id, version) and fresh and not held.lost:
            held.resume(timeouts)
            if not retries.repeatable:
                # This operation cannot be run again, so check that the connection is alive before it starts.
                execute(held.driver, "SELECT")
            return ""
        if held.session_id or held.lost:
            held.release()
        held.session_id = session_id
        if retries.contended:
            # Join the retry queue. Releasing the transaction afterwards frees the advisory lock for the next request.
            held.release_after_request = True
            with suppress(psycopg.errors.LockNotAvailable):
                execute(held.driver, _TAKE_TURN)
        if is_empty:
            held.begin_empty(session_id, timeouts)
        else:
            held.begin(session_id, timeouts)
            replay(held, session_id, version, setup_id)
            held.start_capture()
    except (psycopg.Error, Conflict) as error:
        if why := why_lost(held, error):
            return why
        raise
    return held.lost


def replay(held: HeldConnection, session_id: UUID, version: int, setup_id: UUID | None) -> None:
    """Write the set-up's changes and the session's own into a transaction that has just begun."""
    if not (version or setup_id):
        return
    rows, transient = checkpoints.net(session_id, version, setup_id), config().transient
    tables = catalog.tables(held.driver, {row.table for row in rows}) if transient else {}
    rows = without(rows, tables, transient)
    held.has_changes = bool(rows)

    def history() -> list[RowChange]:
        changes = checkpoints.history(session_id, version, setup_id)
        return without(changes, catalog.tables(held.driver, {change.table for change in changes}), transient)

    # The host's time-out is meant for its own statements.
    [(timeout,)] = results(execute(held.driver, "SHOW statement_timeout; SET LOCAL statement_timeout = 0"))[0]
    try:
        held.subtransactions = apply(held.driver, rows, history, optional=config().ignore)
    except Conflict:
        # A GET may create a row that it needs, such as a profile. If production has since done so too, its row serves.
        if not (spare := checkpoints.created_by_reads(session_id, version)):
            raise
        held.subtransactions = apply(held.driver, rows, history, optional=config().ignore, spare=spare)
    if timeout != "0":
        execute(held.driver, "SELECT set_config('statement_timeout', $1, true)", [timeout])
