"""The DatabaseWrapper that Django gets during an operation. It goes on believing that it is in autocommit."""

import threading
from functools import cache
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from psycopg.pq import TransactionStatus

from cowscore_django.capture.statements import StatementLog
from cowscore_django.context import Active, Draft, outside
from cowscore_django.database import backend
from cowscore_django.errors import Unsupported
from cowscore_django.isolation.connection import aliases, driver
from cowscore_django.isolation.connection.autocommit import Line, Switchboard
from cowscore_django.isolation.connection.held import Held


class _InSession:
    """Mixed into the host's own backend."""

    line: Line
    run_on_commit: list[Any]
    wrap_database_errors: Any

    def _set_autocommit(self, autocommit: bool) -> None:
        with self.wrap_database_errors:
            self.line.set_manual(not autocommit)

    def _commit(self) -> None:
        with self.wrap_database_errors:
            self.line.commit()

    def _rollback(self) -> None:
        with self.wrap_database_errors:
            self.line.rollback()

    def close(self: Any) -> None:
        """Ends an open transaction, as closing would, and keeps the connection."""
        self.run_on_commit = []
        self._rollback()
        if self.in_atomic_block:
            self.needs_rollback = True
        else:
            self.autocommit = self.settings_dict["AUTOCOMMIT"]
            self.line.manual = not self.autocommit

    def close_if_unusable_or_obsolete(self) -> None:
        pass

    def close_pool(self) -> None:
        pass

    def create_cursor(self: Any, name: str | None = None) -> Any:
        self.line.board.check()
        cursor = super().create_cursor(name)  # type: ignore[misc]
        if not hasattr(cursor, "_cowscore_line"):  # Django makes its server-side cursors by itself
            plain = cursor
            cursor = driver.guarded(plain.__class__)(self.connection, name, scrollable=False, withhold=True)
            cursor._adapters = plain.adapters
            plain.close()
        return driver.bind(cursor, self.line)


@cache
def _session_backend() -> Any:
    return type("DatabaseWrapper", (_InSession, backend()), {"__module__": backend().__module__})


def in_session(wrapper: object) -> bool:
    return isinstance(wrapper, _InSession)


class SessionDatabase:
    """The session's view of the database, for one attempt at an operation."""

    def __init__(self, held: Held, draft: Draft, retry_nowait: bool) -> None:
        self.held = held
        self.active = Active(draft, self)
        self.statements = StatementLog(self.active.scratch)
        self.board = Switchboard(held, self.statements, retry_nowait)
        self._local = threading.local()
        held.driver.lines = self  # type: ignore[attr-defined]

    def wrapper(self, alias: str) -> BaseDatabaseWrapper | None:
        """This thread's wrapper, or None for an alias that is another database."""
        wrapper: BaseDatabaseWrapper | None = self._local.__dict__.get(alias)
        if wrapper is None and aliases.joins(alias):
            wrapper = self._local.__dict__[alias] = self._new_wrapper(alias)
        return wrapper

    def line(self) -> Line:
        line: Line = self.wrapper(DEFAULT_DB_ALIAS).line  # type: ignore[union-attr]
        return line

    def _new_wrapper(self, alias: str) -> BaseDatabaseWrapper:
        with outside():
            real = connections[alias]
        wrapper = _session_backend()(real.settings_dict, alias)
        wrapper.connection = self.held.driver
        wrapper.line = Line(self.board)
        wrapper.autocommit = real.settings_dict["AUTOCOMMIT"]
        wrapper.line.manual = not wrapper.autocommit
        wrapper.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        wrapper.force_debug_cursor, wrapper.queries_log = real.force_debug_cursor, real.queries_log
        # The host's own: from `connection_created`, or from code further out than our middleware.
        wrapper.execute_wrappers = [*(real.execute_wrappers or self.held.template.execute_wrappers), self.statements]
        return wrapper  # type: ignore[no-any-return]

    def collect(self, origin: str = "") -> None:
        board, draft = self.board, self.active.draft
        with board.turn, board.watching():
            board.check()
            if board.frames:
                return  # not committed yet: a later call gets them, or they are rolled back
            if self.held.status == TransactionStatus.IDLE:
                raise Unsupported(
                    "The host ended the session's transaction past the driver, so the operation is undone."
                )
            board.recover()
            if not board.wrote:
                return
            board.wrote = False
            for entry in self.held.log.read_all_written(self.held.locked_tables):
                draft.tables[entry.table.name] = entry.table
                draft.changes.append(entry.for_journal(origin, draft.masker))

    def abandon_transactions(self) -> None:
        """What the host left uncommitted is lost, as it would be when its connection closed."""
        board = self.board
        with board.turn, board.watching():
            board.check()
            while board.frames and self.held.status != TransactionStatus.IDLE:
                board.frames[-1].line.frame = None
                board.pop(board.frames[-1], commit=False)
            board.frames.clear()

    def end(self) -> None:
        with self.board.turn:
            self.active.ended = self.board.ended = True
            self.held.driver.lines = None  # type: ignore[attr-defined]
            self.board.turn.notify_all()
