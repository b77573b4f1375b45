"""
A promotion's transaction, which always gives way to production.

It waits only briefly for a lock, and is called off once anyone has waited for it for half of `deadlock_timeout`.
PostgreSQL looks for a deadlock only after the whole of that time, so production is not made a deadlock's victim.
"""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, transaction

from cowscore_django.driver import psycopg
from cowscore_django.errors import Busy
from cowscore_django.live.rows import local_settings

T = TypeVar("T")

PATIENCE = 20.0  # seconds, over all attempts
_LONGEST_WAIT = 0.15  # for one lock: long enough for a session that holds it to be let go
_LONGEST_BLOCK = 0.5
_POLL = 0.025
# Lock timeout, deadlock, serialization failure, cancelled, ended, and idle for too long.
_GAVE_WAY = {"55P03", "40P01", "40001", "57014", "57P01", "25P03"}

_CANCEL_IF_IN_THE_WAY = """
    SELECT CASE WHEN %(end)s THEN pg_terminate_backend(%(pid)s) ELSE pg_cancel_backend(%(pid)s) END FROM pg_locks
    WHERE NOT granted AND waitstart < clock_timestamp() - %(seconds)s * interval '1 second'
      AND %(pid)s = ANY(pg_blocking_pids(pid))
    LIMIT 1
"""


class GiveWay(Exception):
    """Undo the attempt and make another. The message says what was in the way."""


_patience: ContextVar[float | None] = ContextVar("cowscore_patience", default=None)


@contextmanager
def patience(seconds: float) -> Iterator[None]:
    """In this block, a promotion tries for this long rather than for PATIENCE."""
    token = _patience.set(seconds)
    try:
        yield
    finally:
        _patience.reset(token)


def patience_now() -> float:
    return _patience.get() or PATIENCE


def with_retries(attempt: Callable[[], T]) -> T:
    """Call `attempt` again and again while it has to give way."""
    deadline, pause = time.monotonic() + patience_now(), 0.05
    while True:
        try:
            return attempt()
        except Exception as error:
            if not gave_way(error):
                raise
            if time.monotonic() > deadline:
                why = str(error) if isinstance(error, GiveWay) else "Other transactions kept the rows that it needs."
                raise Busy(f"Nothing was promoted. {why} Try again, or with fewer operations.") from error
        time.sleep(random.uniform(pause, 2 * pause))
        pause = min(2 * pause, 0.8)


def gave_way(error: BaseException | None) -> bool:
    while error is not None:
        if isinstance(error, GiveWay) or (isinstance(error, psycopg.Error) and error.sqlstate in _GAVE_WAY):
            return True
        error = error.__cause__
    return False


@contextmanager
def giving_way() -> Iterator[None]:
    """The transaction. An error for which `gave_way` holds means that it is worth another attempt."""
    outermost = transaction.get_autocommit()
    with transaction.atomic(), connection.wrap_database_errors:
        with connection.cursor() as cursor:
            if outermost:  # each check must see the latest commits, whatever the host's isolation level
                cursor.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            cursor.execute("SELECT pg_backend_pid(), extract(epoch FROM current_setting('deadlock_timeout')::interval)")
            pid, deadlock_timeout = cursor.fetchone()
        block = min(_LONGEST_BLOCK, float(deadlock_timeout) / 2)
        settings = {
            "lock_timeout": f"{max(1, round(1000 * min(_LONGEST_WAIT, block / 2)))}ms",
            "statement_timeout": "0",  # the host's is meant for its requests
            "idle_in_transaction_session_timeout": "10s",  # in case this process freezes, watcher and all
        }
        with local_settings(settings), _watched(pid, block, may_end=outermost):
            yield


@contextmanager
def _watched(pid: int, block: float, may_end: bool) -> Iterator[None]:
    """From a thread, cancel backend `pid` once it has blocked anyone for `block` seconds, and raise GiveWay."""
    ended, called_off = threading.Event(), threading.Event()

    def watch() -> None:
        if ended.wait(block / 2):  # most promotions are over before a second connection is worth opening
            return
        try:
            with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as own, own.cursor() as cursor:
                while not ended.wait(_POLL):
                    # Cancelling has no effect between queries (in a slow check, say), so next end the connection.
                    end = may_end and called_off.is_set()
                    params = {"pid": pid, "seconds": block * (1.5 if end else 1), "end": end}
                    with own.connection.transaction():
                        cursor.execute("SET LOCAL ROLE NONE")  # only the role that logged in may signal its backends
                        cursor.execute(_CANCEL_IF_IN_THE_WAY, params)
                        if cursor.fetchone():
                            called_off.set()
        except DatabaseError:
            called_off.set()

    watcher = threading.Thread(target=watch, name="cowscore-promotion", daemon=True)
    watcher.start()
    try:
        yield
    except Exception:
        if not called_off.is_set():
            raise
    finally:
        ended.set()
        watcher.join()
    if called_off.is_set():
        raise GiveWay("It kept production waiting for too long, and gave way.")
