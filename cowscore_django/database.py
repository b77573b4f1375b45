"""Connections of cowscore's own, beside the host's, and the named queries that run on them."""

from __future__ import annotations

import atexit
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import load_backend

from cowscore_django.conf import config
from cowscore_django.context import outside
from cowscore_django.driver import Driver, psycopg, require, sql
from cowscore_django.errors import Busy, Disabled

if TYPE_CHECKING:
    from psycopg_pool import ConnectionPool

_T = TypeVar("_T")

JOURNAL_CONNECTIONS = 2  # at most
# Every query here goes by a key, so it is planned once, and for the big table that a small one will become.
_JOURNAL_SETTINGS = """
    SET lock_timeout = '5s'; SET statement_timeout = 0; SET default_transaction_isolation = 'read committed';
    SET jit = off; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off;
    SELECT set_config(name, 'lz4', false) FROM pg_settings
    WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)
"""
_lock = threading.Lock()
_pool: ConnectionPool[Any] | None = None
_prepared: WeakKeyDictionary[Driver, set[str]] = WeakKeyDictionary()
_inherited: list[object] = []


def queries(module_file: str) -> dict[str, str]:
    """The queries in the .sql file beside a module, each under a line `-- name: …`."""
    _, *parts = re.split(r"^-- name: (\w+)\n", Path(module_file).with_suffix(".sql").read_text(), flags=re.MULTILINE)
    return {name: text.strip() for name, text in zip(parts[::2], parts[1::2], strict=True)}


def execute(
    driver: Driver, query: str | sql.Composable, params: Sequence[Any] | None = None
) -> psycopg.RawCursor[tuple[Any, ...]]:
    """Run SQL with $1 placeholders, past whatever cursor class the host or a session has put on the connection."""
    text = query.encode() if isinstance(query, str) else query.as_bytes(driver)
    return psycopg.RawCursor(driver, row_factory=psycopg.rows.tuple_row).execute(text, params)


def execute_often(driver: Driver, name: str, query: str, numbers: Iterable[int]) -> psycopg.RawCursor[tuple[Any, ...]]:
    """For a query that takes longer to plan than to run. Its one parameter is an array of numbers."""
    argument = "{" + ",".join(f"{number:d}" for number in numbers) + "}"
    prepared = _prepared.get(driver)
    if prepared is None:  # the host's connection, which may go through a pooler
        return execute(driver, query, [argument])
    if name not in prepared:
        execute(driver, f"PREPARE {name} AS {query}")
        prepared.add(name)
    return execute(driver, f"EXECUTE {name}('{argument}')")


def results(cursor: psycopg.RawCursor[tuple[Any, ...]]) -> list[list[tuple[Any, ...]]]:
    """The rows of each statement that returns any, after several were sent at once."""
    found = []
    while True:
        if cursor.rownumber is not None:
            found.append(cursor.fetchall())
        if not cursor.nextset():
            return found


@cache
def backend(alias: str = DEFAULT_DB_ALIAS) -> type[BaseDatabaseWrapper]:
    return cast(type[BaseDatabaseWrapper], load_backend(connections.settings[alias]["ENGINE"]).DatabaseWrapper)


def connect(name: str, *, assume_role: bool = True) -> BaseDatabaseWrapper:
    """A new connection in autocommit, set up by the host's own backend and `connection_created` receivers."""
    return open_connection(unopened(name, assume_role=assume_role), assume_role=assume_role)


def unopened(name: str, *, assume_role: bool = True) -> BaseDatabaseWrapper:
    """The first half of `connect`, for a caller that needs the wrapper before those receivers run."""
    require()
    host = connections.settings[DEFAULT_DB_ALIAS]
    overrides = {key.upper(): value for key, value in config().database.items()}
    options = {"connect_timeout": 5, **host["OPTIONS"], **overrides.get("OPTIONS", {}), "application_name": name}
    options["prepare_threshold"] = None  # or psycopg answers a ROLLBACK with DEALLOCATE ALL, which takes our own along
    for unwanted in ("pool",) if assume_role else ("pool", "assume_role"):
        options.pop(unwanted, None)
    wrapper = backend()({**host, **overrides, "OPTIONS": options, "AUTOCOMMIT": True}, DEFAULT_DB_ALIAS)
    wrapper.inc_thread_sharing()
    return wrapper


def open_connection(wrapper: BaseDatabaseWrapper, *, assume_role: bool = True) -> BaseDatabaseWrapper:
    name = wrapper.settings_dict["OPTIONS"]["application_name"]
    try:
        with outside():
            wrapper.ensure_connection()
    except DatabaseError as error:
        raise Busy("cowscore could not connect to the database. Try again, or run `cowscore doctor`.") from error
    driver = wrapper.connection
    _prepared[driver] = set()
    if behind_a_pooler(driver):  # settings made through one would leak to production's requests
        driver.close()
        raise Disabled(
            "The database is behind a connection pooler such as PgBouncer, and sessions need connections of their own. "
            'Set COWSCORE["DATABASE"] to the HOST and PORT of PostgreSQL itself.'
        )
    # Again, since the host's `connection_created` may have changed them.
    execute(driver, f"SET application_name = '{name}'" + ("" if assume_role else "; SET ROLE NONE"))
    return wrapper


def owns(driver: Driver) -> bool:
    return driver in _prepared


def is_ours(wrapper: BaseDatabaseWrapper) -> bool:
    return str(wrapper.settings_dict["OPTIONS"].get("application_name")).startswith("cowscore-")


def behind_a_pooler(driver: Driver) -> bool:
    """A pooler makes up the process id that it announces."""
    if any(key.upper() == "DIRECT" and value for key, value in config().database.items()):
        return False
    return execute(driver, "SELECT pg_backend_pid()").fetchone() != (driver.info.backend_pid,)


class _JournalConnection(Driver):
    @classmethod
    def connect(cls, *args: Any, **kwargs: Any) -> Any:
        driver = connect("cowscore-journal").connection
        driver.prepare_threshold = 1
        execute(driver, _JOURNAL_SETTINGS)
        return driver


def pool_journal_connections(size: int) -> None:
    """Keep up to `size` open, until `close`."""
    from psycopg_pool import ConnectionPool

    global _pool
    with outside():
        _pool = ConnectionPool(
            connection_class=_JournalConnection,
            min_size=0,
            max_size=size,
            max_idle=60,
            timeout=5,
            reconnect_timeout=2,
            num_workers=1,
            name="cowscore",
            open=True,
        )


@contextmanager
def _journal_connection() -> Iterator[Driver]:
    pool = _pool
    if pool is None:  # this process serves no session just now, so it keeps no connection
        with _lock, closing(_JournalConnection.connect()) as driver:
            yield driver
        return
    driver = pool.getconn()
    try:
        yield driver
    except psycopg.errors.AdminShutdown:  # the server's notice can arrive before it has closed the socket
        driver.close()
        raise
    finally:
        pool.putconn(driver)


def on_journal(work: Callable[[Driver], _T]) -> _T:
    """Call `work` on a pooled connection in autocommit, and again if that turns out dead: it must bear repeating."""
    for remaining in reversed(range(JOURNAL_CONNECTIONS + 1)):
        driver, pool = None, _pool  # a watcher that has lost its connection closes the pool
        try:
            with _journal_connection() as driver:
                return work(driver)
        except psycopg.OperationalError as error:
            if not (remaining and (pool is not _pool or (driver and driver.closed))):
                raise Busy("The database is not answering. Nothing of the request was kept.") from error
    raise AssertionError("unreachable")


@atexit.register
def close() -> None:
    global _pool
    pool, _pool = _pool, None
    if pool:
        pool.close()


def _after_fork() -> None:
    global _lock, _pool
    _inherited.append(_pool)  # still the parent's: neither used nor closed here
    _lock, _pool = threading.Lock(), None


os.register_at_fork(after_in_child=_after_fork)
