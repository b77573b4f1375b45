"""One request of a session at a time, across processes. A lease runs out by itself when its holder dies or freezes."""

import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from cowscore_django.context import outside
from cowscore_django.database import execute, on_journal, queries
from cowscore_django.errors import Busy, CowscoreError, NotOpen, UnknownSession

_SQL = queries(__file__)
_SECONDS = 4.0
_WAIT = 20.0  # under gunicorn's default time-out
EXPIRED = 'It was open for longer than LIMITS["hours"].'


@dataclass
class Lease:
    session_id: uuid.UUID
    token: uuid.UUID
    operations: int
    changes: int
    size: int
    setup_id: uuid.UUID | None
    is_setup: bool
    is_in_browser: bool
    spent: bool = False  # appending an operation hands it back


@contextmanager
def take(session_id: uuid.UUID, version_held: int = -1, holder: str = "") -> Iterator[Lease]:
    token, pause, deadline = uuid.uuid4(), 0.002, time.monotonic() + _WAIT
    while not (row := _one("take", session_id, token, _SECONDS, version_held, holder)):
        _raise_unless_open(session_id)
        if time.monotonic() > deadline:
            raise Busy("Another request of this session is still running. Nothing of this one was kept.")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    lease = Lease(session_id, token, *row[:6])
    _renewer.add(lease)
    try:
        yield lease
    finally:
        del _renewer.leases[token]
        if not lease.spent:
            with suppress(Busy):
                _one("release", session_id, token)


def close_session(session_id: uuid.UUID, status: str, reason: str) -> None:
    _one("close", session_id, status, reason)


def tell_holders(session_id: uuid.UUID | None) -> None:
    """Ask every process to let go of a session's transaction, or with None of all that are idle."""
    with suppress(CowscoreError):  # they give way in any case, only later
        on_journal(lambda driver: execute(driver, "SELECT pg_notify('cowscore', $1)", [str(session_id or "*")]))


def _raise_unless_open(session_id: uuid.UUID) -> None:
    state = _one("state", session_id)
    if state is None:
        raise UnknownSession(f"There is no session {session_id}. Open one first, and commit it.")
    status, reason, overdue = state
    if status == "open" and overdue:
        status, reason = "expired", EXPIRED
        close_session(session_id, status, reason)
    if status != "open":
        raise NotOpen(f"Session {session_id} is {status}, so it takes no more operations. {reason}".strip())


def _one(query: str, *params: Any) -> tuple[Any, ...] | None:
    cursor = on_journal(lambda driver: execute(driver, _SQL[query], params))
    return cursor.fetchone() if cursor.rownumber is not None else None


class _Renewer:
    """A thread that renews the leases of requests that take long."""

    def __init__(self) -> None:
        self.leases: dict[uuid.UUID, Lease] = {}
        self._lock = threading.Lock()
        self._running = False

    def add(self, lease: Lease) -> None:
        with self._lock:
            self.leases[lease.token] = lease
            if not self._running:
                self._running = True
                with outside():
                    threading.Thread(target=self._run, name="cowscore-leases", daemon=True).start()

    def _run(self) -> None:
        seen: set[uuid.UUID] = set()
        while self._running:
            time.sleep(_SECONDS / 8)
            with self._lock:
                leases = self.leases.copy()
                if not leases:
                    self._running = False
                    return
            for token in seen.intersection(leases):
                with suppress(Exception):  # the request finds out when it appends
                    _one("renew", leases[token].session_id, token, _SECONDS)
            seen = set(leases)


_renewer = _Renewer()
os.register_at_fork(after_in_child=_renewer.__init__)  # type: ignore[misc]
