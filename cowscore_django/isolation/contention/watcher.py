"""The lock watcher: a thread that makes sessions give way, and keeps PostgreSQL from ending those that are alive."""

import logging
import math
import random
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
from cowscore_django.isolation.contention.budget import CROWDED, Budget

logger = logging.getLogger("cowscore")
_SQL = queries(__file__)

_POLL = 0.01  # while this process has a transaction open
_SLOW_POLL = 0.1  # otherwise, on behalf of processes that may be frozen
_DOZE_AFTER = 2.0  # seconds in which this process needed no session, and no session blocked anyone
_STALE = 0.5
_COOL_DOWN = 2.0  # after production had to wait, hold nothing between requests for this long
_QUIT_AFTER = 120.0
_WAIT_FOR_ROOM = 5.0
_ASK_EVERY = 0.1
_CROWDED_FOR = 0.3  # after the last sign of it
_TURN = 1.0  # a busy process makes room for others only after this long


class Connections(Protocol):
    """What the watcher needs of `pool.Pool`."""

    members: list[HeldConnection]
    users: int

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
        self.budget: Budget | None = None
        self._polled_at = self._needed_at = self._started_at = self._counted_at = 0.0
        self._crowded_at = self._refused_at = self._blocked_at = -math.inf
        self._production_waited_at = -_COOL_DOWN

    def ensure_running(self) -> None:
        """Start the thread, or raise: a transaction must never be open with nothing to make it give way."""
        deadline = time.monotonic() + _WAIT_FOR_ROOM
        while not self._running():
            if time.monotonic() > deadline:
                raise Busy(
                    "Sessions have all the database connections that they may (MAX_CONNECTIONS), or production needs "
                    "the rest. Nothing of the request was kept."
                )
            time.sleep(random.uniform(0.5, 1.5) * _ASK_EVERY)

    def _running(self) -> bool:
        with self._lock:
            now = self._needed_at = time.monotonic()
            if self._thread or now - self._refused_at < _ASK_EVERY / 2:
                return bool(self._thread)
            # As the role that logged in, which is the one allowed to end its own backends.
            driver = database.connect("cowscore-watcher", assume_role=False).connection
            budget, entered = Budget(driver), False
            try:
                if entered := budget.enter():
                    [(timeout,)] = results(execute(driver, _SQL["set_up"]))[-1]
            except psycopg.OperationalError as error:
                entered = False
                raise Busy("The database is not answering. Nothing of the request was kept.") from error
            finally:
                if not entered:
                    driver.close()
                    self._refused_at = time.monotonic()
            if not entered:
                return False
            self.deadlock_timeout, self.budget = min(timeout, 1.0), budget
            database.pool_journal_connections(budget.journal_connections)
            self._polled_at = self._started_at = self._counted_at = time.monotonic()
            self._stopping, self._crowded_at = False, -math.inf
            self._thread = threading.Thread(target=self._run, args=[driver], name="cowscore-watcher", daemon=True)
            with outside():
                self._thread.start()
            return True

    @property
    def crowded(self) -> bool:
        """Whether another process is waiting for connections, or production is short of them."""
        return time.monotonic() - self._crowded_at < _CROWDED_FOR

    @property
    def has_had_its_turn(self) -> bool:
        return bool(self._thread) and self.crowded and time.monotonic() - self._started_at > _TURN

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
                self._mind_headroom()
                self._pool.tidy()
                self._polled_at = time.monotonic()
                self._rest(driver)
        except Exception as error:
            logger.warning(
                "The lock watcher stopped (%s), so this process lets go of its sessions.", type(error).__name__
            )
            with self._lock:
                self._thread = None
                database.close()
                for held in list(self._pool.members):
                    if not self._pool.drop_if_idle(held, close=True):
                        held.lost = "unwatched"
                        held.interrupt(b"ROLLBACK")
        finally:
            driver.close()

    def _should_quit(self) -> bool:
        with self._lock:
            unused = not (self._pool.members or self._pool.users)
            if self._stopping or (unused and (self.crowded or time.monotonic() - self._needed_at > _QUIT_AFTER)):
                self._thread = None
                database.close()
            return self._thread is None

    def _rest(self, driver: Driver) -> None:
        """Wait for the next poll, and listen meanwhile for other processes' NOTIFY."""
        self._woken.clear()
        if not any(held.busy or held.session_id for held in self._pool.members):
            # Each poll takes the GIL from production's requests. A wait is still seen before it has to be ended.
            quiet = time.monotonic() - max(self._needed_at, self._blocked_at, self._crowded_at) > _DOZE_AFTER
            self._woken.wait(max(_SLOW_POLL, 0.4 * self.deadlock_timeout * quiet))
        # Another process has taken a session over, or closed it, or needs connections.
        for notice in list(driver.notifies(timeout=_POLL, stop_after=1)):
            session, _, sender = notice.payload.partition(" ")
            if session == CROWDED:
                self._crowded_at = time.monotonic()
            elif session == "*":
                self._pool.drop_session(None)
            elif sender != self.name:
                with suppress(ValueError):
                    self._pool.drop_session(uuid.UUID(session))

    def _mind_headroom(self) -> None:
        if self.budget and time.monotonic() - self._counted_at > _CROWDED_FOR:
            self._counted_at = time.monotonic()
            if self.budget.production_is_short():
                self._crowded_at = time.monotonic()

    def _give_way(self, driver: Driver) -> None:
        """
        Deal with each session that blocks someone. Drop it if it is ours and idle; cut it off if it is ours and
        production has waited past its grace; end its backend, whoever's it is, if production has waited far too long.
        """
        mine = {held.pid: held for held in list(self._pool.members)}
        query = f"EXECUTE cowscore_blockers('{{{','.join(map(str, mine))}}}')"
        for pid, by_production, waited in execute(driver, query).fetchall():
            held, self._blocked_at = mine.get(pid), time.monotonic()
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
