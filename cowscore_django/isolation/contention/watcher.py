"""The lock watcher: a thread that makes sessions give way, and keeps PostgreSQL from ending those that are alive."""

import logging
import threading
import time
import uuid
from contextlib import suppress
from typing import Protocol

from cowscore_django import database
from cowscore_django.context import outside
from cowscore_django.database import execute, queries, results
from cowscore_django.driver import Driver, psycopg
from cowscore_django.errors import Busy
from cowscore_django.isolation.connection.held import HeldConnection

logger = logging.getLogger("cowscore")
_SQL = queries(__file__)

_POLL = 0.01  # while this process has a transaction open
_SLOW_POLL = 0.1  # otherwise, on behalf of processes that may be frozen
_STALE = 0.5
_COOL_DOWN = 2.0  # after production had to wait, hold nothing between requests for this long
_QUIT_AFTER = 120.0


class Connections(Protocol):
    """What the watcher needs of `pool.Pool`."""

    members: list[HeldConnection]

    def drop_if_idle(self, held: HeldConnection, close: bool = False) -> bool: ...
    def drop_session(self, session_id: uuid.UUID | None) -> None: ...
    def tidy(self) -> None: ...


class Watcher:
    def __init__(self, pool: Connections) -> None:
        self.name = uuid.uuid4().hex  # to know our own notifications
        self.deadlock_timeout = 1.0
        self._pool = pool
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._woken = threading.Event()
        self._stopping = False
        self._polled_at = self._needed_at = 0.0
        self._production_waited_at = -_COOL_DOWN

    def ensure_running(self) -> None:
        """Start the thread, or raise: a transaction must never be open with nothing to make it give way."""
        with self._lock:
            self._needed_at = time.monotonic()
            if self._thread:
                return
            # As the role that logged in, which is the one allowed to end its own backends.
            driver = database.connect("cowscore-watcher", assume_role=False).connection
            try:
                [(timeout,)] = results(execute(driver, _SQL["set_up"]))[-1]
            except psycopg.OperationalError as error:
                raise Busy("The database is not answering. Nothing of the request was kept.") from error
            self.deadlock_timeout = min(timeout, 1.0)
            self._polled_at, self._stopping = time.monotonic(), False
            self._thread = threading.Thread(target=self._run, args=[driver], name="cowscore-watcher", daemon=True)
            with outside():
                self._thread.start()

    def allows_holding(self) -> bool:
        now = time.monotonic()
        return bool(self._thread) and now - self._polled_at < _STALE and now - self._production_waited_at > _COOL_DOWN

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        if thread := self._thread:
            self._stopping = True
            self.wake()
            thread.join(2)

    def _run(self, driver: Driver) -> None:
        try:
            while not self._should_quit():
                self._give_way(driver)
                self._keep_alive()
                self._pool.tidy()
                self._polled_at = time.monotonic()
                self._rest(driver)
        except Exception as error:
            logger.warning(
                "The lock watcher stopped (%s), so this process lets go of its sessions.", type(error).__name__
            )
            with self._lock:
                self._thread = None
                for held in list(self._pool.members):
                    if not self._pool.drop_if_idle(held, close=True):
                        held.lost = "unwatched"
                        held.interrupt(b"ROLLBACK")
        finally:
            driver.close()

    def _should_quit(self) -> bool:
        with self._lock:
            if self._stopping or (not self._pool.members and time.monotonic() - self._needed_at > _QUIT_AFTER):
                self._thread = None
            return self._thread is None

    def _rest(self, driver: Driver) -> None:
        """Wait for the next poll. With a transaction open, listen meanwhile for other processes' NOTIFY."""
        self._woken.clear()
        if not any(held.busy or held.session_id for held in self._pool.members) and self._woken.wait(_SLOW_POLL):
            time.sleep(_POLL)
            return
        # Another process has taken a session over, or closed it.
        for notice in list(driver.notifies(timeout=_POLL, stop_after=1)):
            session, _, sender = notice.payload.partition(" ")
            if session == "*":
                self._pool.drop_session(None)
            elif sender != self.name:
                with suppress(ValueError):
                    self._pool.drop_session(uuid.UUID(session))

    def _give_way(self, driver: Driver) -> None:
        """
        Deal with each session that blocks someone. Drop it if it is ours and idle; cut it off if it is ours and
        production has waited past its grace; end its backend, whoever's it is, if production has waited far too long.
        """
        mine = {held.pid: held for held in list(self._pool.members)}
        for pid, by_production, waited in execute(driver, "EXECUTE cowscore_blockers").fetchall():
            held = mine.get(pid)
            if by_production:
                self._production_waited_at = time.monotonic()
            if held and self._pool.drop_if_idle(held):
                continue
            if held:
                held.release_after_request = True
            if waited > 0.6 * self.deadlock_timeout:  # its own watcher is frozen, or cancelling did not help
                self._signal(driver, "pg_terminate_backend", pid)
            elif held and (timeouts := held.timeouts) and waited > timeouts.grace:
                self._cut_off(driver, held)

    def _cut_off(self, driver: Driver, held: HeldConnection) -> None:
        held.lost = held.lost or "cut off"
        if not held.interrupt(b"ROLLBACK; SELECT pg_advisory_unlock_all()"):
            self._signal(driver, "pg_cancel_backend", held.pid)
        held.lost = held.lost or "cut off"  # in case it went on to another request meanwhile

    def _signal(self, driver: Driver, function: str, pid: int) -> None:
        with suppress(psycopg.errors.InsufficientPrivilege):  # another deployment's, under another role
            execute(driver, f"SELECT {function}($1)", [pid])

    def _keep_alive(self) -> None:
        """
        Ping our transactions. PostgreSQL ends one that has been idle for less than `deadlock_timeout`, so a frozen
        process, which stops pinging, holds nobody up for long even when no other watcher is running.
        """
        now = time.monotonic()
        for held in list(self._pool.members):
            if held.session_id and now - held.heard_at > 0.1 * self.deadlock_timeout:
                held.interrupt(b"")
