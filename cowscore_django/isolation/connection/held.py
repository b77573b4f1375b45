"""One connection, and the transaction that it may be holding for a session."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from cowscore_django import database
from cowscore_django.capture import log
from cowscore_django.conf import config
from cowscore_django.database import execute, queries, results
from cowscore_django.driver import TransactionStatus, psycopg
from cowscore_django.isolation.connection import cursors

_SQL = queries(__file__)
APPLICATION_NAME = "cowscore-session"
_LOG_ENTRIES = 2000  # the capture log is emptied each time it has taken this many


@dataclass(frozen=True)
class Timeouts:
    """In seconds. A request that had to give way gets more on its next attempt."""

    lock_wait: float  # how long it waits for someone else's lock
    grace: float  # how long production may wait for one of its locks
    silence: float  # idle_in_transaction_session_timeout: the watcher's pings reset it


class HeldConnection:
    def __init__(self) -> None:
        self.template = database.connect(APPLICATION_NAME)
        self.driver: psycopg.Connection = self.template.connection
        execute(self.driver, log.SET_UP)
        [(self.pid, search_path)] = results(execute(self.driver, _SQL["set_up"]))[-1]
        # For our own queries, whatever the host has set for its request.
        self.own_settings = f"SET LOCAL statement_timeout = 0; SET LOCAL search_path = {search_path}"
        cursors.guard(self.driver)
        self.log = log.Log(self.driver, 0)
        self._emptied_at = 0
        self._interrupting = threading.RLock()
        self.busy = True
        self.used_at = self.heard_at = self.began_at = time.monotonic()
        self._reset()

    def _reset(self) -> None:
        self.session_id: UUID | None = None
        self.version = -1  # the number of the last operation that the transaction reflects
        self.has_changes = False
        self.subtransactions = 0
        self.locked_tables = False
        self.release_after_request = False  # because someone has waited for its locks, say
        self.lost = ""  # why the transaction is gone, or about to go
        self.timeouts: Timeouts | None = None
        self._restore_modes = ""

    @property
    def status(self) -> TransactionStatus:
        with self._interrupting:  # or the watcher's ping would show as ACTIVE
            return TransactionStatus(self.driver.pgconn.transaction_status)

    def begin(self, session_id: UUID, timeouts: Timeouts, isolation: str = "READ COMMITTED") -> None:
        cursor = execute(self.driver, f"{self._begin(session_id, timeouts, isolation)}; EXECUTE cowscore_immediate")
        self._note_modes(*results(cursor)[-1][0])

    def start_capture(self) -> None:
        """Once the session's earlier changes are in place. Sets the savepoint that stands for the last commit."""
        [(self.log.mark, *_)] = execute(self.driver, f"{_start()}; {self.restore_modes}; SAVEPOINT cowscore")

    def begin_empty(self, session_id: UUID, timeouts: Timeouts) -> None:
        """Both of those in one round trip, for a session that has nothing to rebuild."""
        begin = self._begin(session_id, timeouts, "READ COMMITTED")
        [(self.log.mark, *_)] = results(execute(self.driver, f"{begin}; {_start()}; SAVEPOINT cowscore"))[-1]

    def _begin(self, session_id: UUID, timeouts: Timeouts, isolation: str) -> str:
        self.session_id, self.timeouts = session_id, timeouts
        self.began_at = self.heard_at = time.monotonic()
        return f"{_SQL['begin'].format(isolation=isolation)}; {_set_timeouts(timeouts)}"

    @property
    def restore_modes(self) -> str:
        """SQL that puts each constraint back in its initial mode. A transaction that only reads never looks them up."""
        if not self._restore_modes:
            self._note_modes(*execute(self.driver, "EXECUTE cowscore_immediate").fetchall()[0])
        return self._restore_modes

    def _note_modes(self, immediate: str | None) -> None:
        self._restore_modes = "SET CONSTRAINTS ALL DEFERRED"
        if immediate:  # quoted by the server
            self._restore_modes += f"; SET CONSTRAINTS {immediate} IMMEDIATE"

    def resume(self, timeouts: Timeouts) -> None:
        if timeouts != self.timeouts:
            execute(self.driver, f"{_set_timeouts(timeouts)}; RELEASE cowscore; SAVEPOINT cowscore")
            self.timeouts = timeouts

    def allow_silence(self) -> None:
        """Lengthen the idle time-out: while psycopg quotes very many values, the watcher cannot ping."""
        execute(self.driver, "SET LOCAL idle_in_transaction_session_timeout = '10s'")
        self.release_after_request = True  # or it would stay idle under the longer time-out

    def release(self) -> None:
        """Let go of the transaction and every lock. A connection that cannot is closed, to the same effect."""
        try:
            if self.status == TransactionStatus.ACTIVE:
                self.close()
            elif not self.driver.closed:
                execute(self.driver, _SQL["release"])
                if self.log.mark - self._emptied_at > _LOG_ENTRIES:
                    execute(self.driver, _SQL["empty_log"])
                    self._emptied_at = self.log.mark
        except psycopg.Error:
            self.close()
        self._reset()

    def interrupt(self, command: bytes) -> bool:
        """From another thread: run a command between two of the operation's statements, if it is between two."""
        if not self.driver.lock.acquire(blocking=False):
            return False
        try:
            pgconn = self.driver.pgconn
            if self.status not in (TransactionStatus.INTRANS, TransactionStatus.INERROR) or pgconn.pipeline_status:
                return False
            with self._interrupting, suppress(psycopg.Error):
                pgconn.exec_(command)
            self.heard_at = time.monotonic()
            if self.driver.closed:
                self.lost = self.lost or "silent"
            return True
        finally:
            self.driver.lock.release()

    def close(self) -> None:
        with self._interrupting:
            psycopg.Connection.close(self.driver)


def _start() -> str:
    room = max(2 * int(config().limits.rows) - 1, 1)  # rows that were rolled back count too
    return f"EXECUTE cowscore_start({room})"


def _set_timeouts(timeouts: Timeouts) -> str:
    return (
        f"SET LOCAL lock_timeout = {int(timeouts.lock_wait * 1000)}; "
        f"SET LOCAL idle_in_transaction_session_timeout = {int(timeouts.silence * 1000)}"
    )
