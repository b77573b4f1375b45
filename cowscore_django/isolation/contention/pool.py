"""This process's held connections: at most POOL_SIZE, each in use, holding a session between requests, or empty."""

import atexit
import os
import threading
import time
from uuid import UUID

from cowscore_django.conf import config
from cowscore_django.driver import psycopg
from cowscore_django.errors import Busy
from cowscore_django.isolation.connection.held import HeldConnection
from cowscore_django.isolation.contention.watcher import Watcher

# PostgreSQL caches 64 subtransactions for each backend. Past that, every query in the cluster gets slower.
_SUBTRANSACTIONS = 48
_IDLE_SECONDS = 60


class Pool:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.members: list[HeldConnection] = []
        self._connecting = 0
        self.watcher = Watcher(self)

    def version_held(self, session_id: UUID) -> int:
        return next((held.version for held in list(self.members) if held.session_id == session_id), -1)

    def take(self, session_id: UUID, deadline: float) -> HeldConnection:
        """The connection that holds this session, or else an empty one, a new one, or the longest idle."""
        self.watcher.ensure_running()
        with self.changed:
            while True:
                idle = sorted(
                    (held for held in self.members if not held.busy),
                    key=lambda held: (held.session_id != session_id, held.session_id is not None, held.used_at),
                )
                room = len(self.members) + self._connecting < config().pool_size
                if idle and (idle[0].session_id in (session_id, None) or not room):
                    idle[0].busy = True
                    self.watcher.wake()
                    return idle[0]
                if room:
                    self._connecting += 1
                    break
                if not self.changed.wait(deadline - time.monotonic()):
                    raise Busy("Every connection for sessions is in use (POOL_SIZE). Nothing of the request was kept.")
        return self._connect()

    def _connect(self) -> HeldConnection:
        held = None
        try:
            held = HeldConnection()
        except psycopg.OperationalError as error:
            raise Busy("The database is not answering. Nothing of the request was kept.") from error
        finally:
            with self.changed:
                self._connecting -= 1
                self.members += [held] if held else []
                self.changed.notify()
        self.watcher.wake()
        return held

    def worth_holding(self, held: HeldConnection) -> bool:
        return (
            held.has_changes
            and not (held.lost or held.release_after_request)
            and held.subtransactions <= _SUBTRANSACTIONS
            and time.monotonic() - held.began_at < config().hold_seconds
            and self.watcher.allows_holding()
        )

    def give_back(self, held: HeldConnection) -> None:
        with self.changed:
            held.busy, held.used_at = False, time.monotonic()
            if held.driver.closed and held in self.members:
                self.members.remove(held)
            self.changed.notify()

    def drop_if_idle(self, held: HeldConnection, close: bool = False) -> bool:
        with self.changed:
            if held.busy:
                return False
            held.busy = True
        try:
            held.close() if close else held.release()
        finally:
            self.give_back(held)
        return True

    def drop_session(self, session_id: UUID | None) -> None:
        """Let go of one session, or with None of all, unless a request is running."""
        for held in list(self.members):
            if held.session_id is not None and session_id in (held.session_id, None):
                self.drop_if_idle(held)

    def tidy(self) -> None:
        now = time.monotonic()
        for held in list(self.members):
            if held.session_id is not None and (held.lost or now - held.began_at >= config().hold_seconds):
                self.drop_if_idle(held)
            elif held.session_id is None and now - held.used_at > _IDLE_SECONDS:
                self.drop_if_idle(held, close=True)


_pool = Pool()
_inherited: list[Pool] = []


def get() -> Pool:
    return _pool


@atexit.register
def close() -> None:
    _pool.watcher.stop()
    for held in list(_pool.members):
        _pool.drop_if_idle(held, close=True)


def _after_fork() -> None:
    global _pool
    _inherited.append(_pool)  # still the parent's: neither used nor closed here
    _pool = Pool()


os.register_at_fork(after_in_child=_after_fork)
