"""
Send recorded requests through the host again, in one transaction on a connection of its own.

Inside it, each request is an operation as in a session: commits are imitated, rows are captured, effects are held, and
the watcher makes it give way. Only `commit` makes any of it real.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from functools import cache
from typing import Any
from uuid import UUID

from django.core.handlers.base import BaseHandler
from django.db.backends.base.base import BaseDatabaseWrapper
from django.urls import get_resolver, set_script_prefix

from cowscore_django import effects
from cowscore_django.context import Draft, Rerun, outside, within
from cowscore_django.database import execute
from cowscore_django.driver import TransactionStatus, psycopg
from cowscore_django.effects import locks
from cowscore_django.errors import CowscoreError, OverLimit, Unsupported
from cowscore_django.isolation import rebuild
from cowscore_django.isolation.connection.autocommit import why_lost
from cowscore_django.isolation.connection.held import HeldConnection, Timeouts
from cowscore_django.isolation.connection.wrapper import SessionDatabase
from cowscore_django.isolation.contention import pool
from cowscore_django.journal.lease import tell_holders
from cowscore_django.journal.writer import learn_secrets
from cowscore_django.reruns import echoes, keys, logins
from cowscore_django.reruns.logins import Login
from cowscore_django.reruns.recording import Recording
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Table
from cowscore_django.sessions import operations
from cowscore_django.sessions.http import serving
from cowscore_django.sessions.http.buffers import BufferedRequest
from cowscore_django.sessions.http.request_log import known_user
from cowscore_django.sessions.readiness import require_enabled
from cowscore_django.transport.threads import on_new_thread

_WAIT_FOR_CONNECTION = 10.0
_LOCK_WAIT = 0.15  # long enough for a session that holds the lock to be let go
_UNLOCK = re.compile(r"\bpg_advisory_unlock(_shared|_all)?(?=\s*\()", re.IGNORECASE)


class Lost(Exception):
    """The transaction gave way, or its connection broke. Another is worth a try."""


@dataclass(frozen=True)
class Request:
    """A recorded request, and what it did then."""

    number: int
    recording: Recording
    changes: Sequence[RowChange]
    tables: Mapping[str, Table]
    keeps_keys: bool = True  # false once its rows are in the real data
    login: Login | None = None  # in place of its own


@dataclass
class Answer:
    """What the request did this time. Nothing in the draft is masked yet, apart from its effects."""

    draft: Draft
    finished_at: datetime
    refusal: CowscoreError | None  # by a policy or a limit
    anonymous: bool  # the host looked for the request's user, and found none
    replaced: dict[str, str] = field(repr=False)  # the values that it made up afresh, old to new


class _Database(SessionDatabase):
    def _new_wrapper(self, alias: str) -> BaseDatabaseWrapper:
        wrapper = super()._new_wrapper(alias)
        if locks.are_real(self.active):
            wrapper.execute_wrappers.append(_keep_advisory_locks)
        return wrapper


def _keep_advisory_locks(run: Callable[..., Any], sql: Any, *args: Any) -> Any:
    """
    The host unlocks once it believes that it has committed. Whoever took the lock next would miss its rows, so the
    unlock becomes a call that only returns true. The lock goes with the connection, just after the commit.
    """

    def harmless(call: re.Match[str]) -> str:
        kind = (call[1] or "").lower()
        return "pg_backend_pid" if kind == "_all" else f"pg_try_advisory_xact_lock{kind}"

    return run(_UNLOCK.sub(harmless, sql) if isinstance(sql, str) else sql, *args)


class Transaction:
    def __init__(self, held: HeldConnection, session_id: UUID, commits: bool, setup_id: UUID | None) -> None:
        self.began_at = datetime.now(timezone.utc)
        self.rerun = Rerun(commits)
        self.replaced: dict[str, str] = {}
        self._held, self._session_id, self._setup_id = held, session_id, setup_id
        self._changes = 0
        self._cookies: dict[str, str] = {}  # of a request's `login`

    def send(self, request: Request) -> Answer:
        answer = on_new_thread(lambda: self._serve(request))
        self.rerun.effects += answer.draft.effects
        self.replaced |= answer.replaced
        self._changes += len(answer.draft.changes)
        return answer

    def _serve(self, request: Request) -> Answer:
        recording = echoes.with_replacements(request.recording, self.replaced)
        if request.login:
            assert not self.rerun.commits
            own = logins.credentials(recording)
            meta = {name: value for name, value in recording.meta.items() if name not in own}
            recording = replace(recording, meta=meta | request.login.headers)
        http_request = recording.to_request()
        set_script_prefix(recording.root)
        issued, refusal = {}, None
        with self._operation(request.number) as database:
            active, draft = database.active, database.active.draft
            active.state(locks.AddedKeys).locks.update(recording.locks)
            if request.login:
                logins.sign_in(http_request, request.login, self._cookies)
            if request.keeps_keys:
                keys.give_back(active, recording.draws, request.changes, request.tables)
            try:
                response = serving.serve(active, BufferedRequest(http_request), _handler().get_response)
                issued = echoes.issued_by(response, draft)
                self._cookies |= {name: each.value for name, each in response.cookies.items() if name in self._cookies}
                refusal = operations.conclude(database, self._changes)
            except (OverLimit, Unsupported) as error:
                refusal = error
        learn_secrets(draft)
        replaced = {old: issued[place] for place, old in recording.issued.items() if issued.get(place, old) != old}
        replaced |= echoes.made_up_in_rows(list(request.changes), draft.changes, request.tables)
        anonymous = known_user(http_request) is not None and not draft.actor
        return Answer(draft, datetime.now(timezone.utc), refusal, anonymous, replaced)

    @contextmanager
    def _operation(self, number: int) -> Iterator[SessionDatabase]:
        draft = Draft(self._session_id, number, datetime.now(timezone.utc), setup_id=self._setup_id)
        database = _Database(self._held, draft, True)
        database.active.rerun = self.rerun
        try:
            database.require_routed()
            with within(database.active):
                yield database
            database.shared.check()
        finally:
            database.end()

    @contextmanager
    def own_queries(self) -> Iterator[None]:
        """In this block Django's default connection is the transaction, for cowscore's own reads and writes."""
        execute(self._held.driver, f"{self._held.own_settings}; RELEASE cowscore; SAVEPOINT cowscore")
        with self._operation(0):
            yield

    @contextmanager
    def undone(self) -> Iterator[None]:
        """Take back what the block sends, so that the same requests can be sent once more."""
        before = dict(self.replaced)
        execute(self._held.driver, "SAVEPOINT cowscore_rerun; SAVEPOINT cowscore")
        try:
            yield
        finally:
            if not (self._held.lost or self._held.driver.closed):
                execute(self._held.driver, "ROLLBACK TO cowscore_rerun; RELEASE cowscore_rerun")
                self._held.start_capture()
            self.rerun.effects, self.replaced, self._changes, self._cookies = [], before, 0, {}

    def commit(self) -> None:
        """If the watcher has just rolled the transaction back, the guard is gone with it, and so CLOSE fails."""
        assert self.rerun.commits
        if self._held.lost:
            raise Lost(self._held.lost)
        execute(self._held.driver, "CLOSE cowscore_guard; COMMIT")


@contextmanager
def transaction(
    session_id: UUID,
    *,
    commits: bool = False,
    one_snapshot: bool = False,
    silences: int = 0,
    setup_id: UUID | None = None,
) -> Iterator[Transaction]:
    """
    It is rolled back at the end, unless the block has committed it. Raises `Lost` if it had to give way.

    With `one_snapshot`, production's commits stay out of sight. `silences` is how many earlier tries PostgreSQL ended
    for being idle, as happens when a view hogs the GIL: each one doubles the time allowed. With `setup_id` it starts
    from that set-up's rows, which must never be committed.
    """
    assert not (commits and setup_id)
    require_enabled()
    _load_the_host()
    with pool.get().dedicated(time.monotonic() + _WAIT_FOR_CONNECTION) as held:
        deadlock_timeout = pool.get().watcher.deadlock_timeout
        silence = 0.75 * deadlock_timeout * 2 ** min(silences, 4)
        timeouts = Timeouts(min(_LOCK_WAIT, deadlock_timeout / 4), 0.4 * deadlock_timeout, silence)
        opened = Transaction(held, session_id, commits, setup_id)
        try:
            held.begin(session_id, timeouts, "REPEATABLE READ" if one_snapshot else "READ COMMITTED")
            rebuild.replay(held, session_id, 0, setup_id)
            held.start_capture()
            yield opened
        except Exception as error:
            cause = error if isinstance(error, psycopg.Error) else error.__cause__ or error
            if why := why_lost(held, cause):
                if why == "nowait":
                    tell_holders(None)
                raise Lost(why) from error
            raise
        finally:
            if held.status != TransactionStatus.IDLE:
                held.release()  # closing alone would not wait for the locks to go
            locks.release_all(opened.rerun)


def _load_the_host() -> None:
    """Before any lock is taken, since importing the views can take seconds."""
    with outside():
        _handler()
        get_resolver().url_patterns  # noqa: B018
    effects.gate.arm()
    keys.install()


@cache
def _handler() -> BaseHandler:
    handler = BaseHandler()
    handler.load_middleware()
    return handler
