"""This process's held connections: at most POOL_SIZE, each in use, holding a session between requests, or empty."""

import atexit
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from cowscore_django.conf import config
from cowscore_django.driver import psycopg
from cowscore_django.errors import Busy
from cowscore_django.isolation.connection.held import HeldConnection
from cowscore_django.isolation.contention.watcher import Watcher

# PostgreSQL caches 64 subtransactions for each backend. Past that, every query in the cluster gets slower.
_SUBTRANSACTIONS = 48
_IDLE_SECONDS = 60
_DRAIN_SECONDS = 1.0
_RESTART_SECONDS = 0.2
_ALL_IN_USE = "Every connection for sessions is in use (POOL_SIZE, MAX_CONNECTIONS). Nothing of the request was kept."


class Pool:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.members: list[HeldConnection] = []
        self.users = 0
        self._connecting = 0
        self.watcher = Watcher(self)

    @contextmanager
    def in_use(self, new_work: bool = False) -> Iterator[None]:
        """Within the block, this process keeps its share of MAX_CONNECTIONS. It may have to wait for that first."""
        patience = time.monotonic() + _DRAIN_SECONDS
        while new_work and self.watcher.has_had_its_turn and time.monotonic() < patience:
            time.sleep(0.01)  # once the requests in progress have ended, another process gets our connections
        with self.changed:
            self.users += 1
        try:
            self.watcher.ensure_running()
            yield
        finally:
            with self.changed:
                self.users -= 1

    def version_held(self, session_id: UUID) -> int:
        return next((held.version for held in list(self.members) if held.session_id == session_id), -1)

    def take(self, session_id: UUID, deadline: float) -> HeldConnection:
        """The connection that holds this session, or else an empty one, a new one, or the longest idle."""
        try:
            return self._take(session_id, deadline)
        except Busy as error:
            if not isinstance(error.__cause__, psycopg.OperationalError):
                raise
        time.sleep(_RESTART_SECONDS)  # the watcher may have lost its connection, and not have noticed yet
        return self._take(session_id, deadline)

    def _take(self, session_id: UUID, deadline: float) -> HeldConnection:
        self.watcher.ensure_running()
        with self.changed:
            while True:
                idle = sorted(
                    (held for held in self.members if not held.busy),
                    key=lambda held: (held.session_id != session_id, held.session_id is not None, held.used_at),
                )
                fits = bool(idle) and idle[0].session_id in (session_id, None)
                room = not fits and self._make_room()
                if idle and not room:
                    idle[0].busy = True
                    self.watcher.wake()
                    return idle[0]
                if room:
                    self._connecting += 1
                    break
                if time.monotonic() > deadline:
                    raise Busy(_ALL_IN_USE)
                self.changed.wait(0.25)  # another process may free a slot, and that is not announced
        return self._connect()

    @contextmanager
    def dedicated(self, deadline: float) -> Iterator[HeldConnection]:
        """A new connection that no agent's request gets, before or after. It is budgeted and watched as the rest."""
        with self.in_use(new_work=True):
            with self.changed:
                while not self._make_room():
                    if idle := [held for held in self.members if not held.busy]:
                        self.drop_if_idle(min(idle, key=lambda held: held.used_at), close=True)
                    elif time.monotonic() > deadline:
                        raise Busy(_ALL_IN_USE)
                    else:
                        self.changed.wait(0.25)
                self._connecting += 1
            held = self._connect()
            try:
                yield held
            finally:
                held.close()
                self.give_back(held)

    def _make_room(self) -> bool:
        count, budget = len(self.members) + self._connecting + 1, self.watcher.budget
        try:
            return (
                count <= config().pool_size
                and not (count > 1 and self.watcher.crowded)
                and bool(budget and budget.fit(count))
            )
        except psycopg.OperationalError as error:
            raise Busy("The database is not answering. Nothing of the request was kept.") from error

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
            if self.watcher.crowded and (len(self.members) > 1 or not self.users):
                self.drop_if_idle(held, close=True)
            elif held.session_id is not None and (held.lost or now - held.began_at >= config().hold_seconds):
                self.drop_if_idle(held)
            elif held.session_id is None and now - held.used_at > _IDLE_SECONDS:
                self.drop_if_idle(held, close=True)
        with self.changed:
            if self.watcher.budget:
                self.watcher.budget.fit(len(self.members) + self._connecting)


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
