"""
Imitate autocommit and transactions with savepoints.

A savepoint named `cowscore` always stands at the last emulated commit. To commit is to check the deferred constraints
and move it up; to roll back is to return to it. A plain read therefore costs no extra round trip.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg import sql
from psycopg.pq import TransactionStatus

from cowscore_django.capture.statements import StatementLog
from cowscore_django.conf import config
from cowscore_django.database import execute
from cowscore_django.errors import Busy, CowscoreError, OverLimit, Unsupported
from cowscore_django.isolation.connection.held import Held
from cowscore_django.isolation.connection.sql_rules import Vetted, vet

_THREAD_WAIT = 10
ENDED = (
    "This code was started by a session's operation that has ended, so it can reach neither the session nor the real"
)


def gave_way(why: str) -> Busy:
    cause = "lost its database connection" if why in ("silent", "unwatched") else "had to give way to other work"
    return Busy(f"The session {cause}. Nothing of this operation was kept, so it can be tried again.")


def why_lost(held: Held, error: BaseException) -> str:
    """Whether an error is the price of being a session rather than the host's own, and if so which kind."""
    state = getattr(error, "sqlstate", None)
    if held.lost:
        return held.lost
    if held.driver.closed:
        return "silent"
    if state == "55P03":
        timed_out = error.diag.source_function == "ProcessInterrupts"  # type: ignore[attr-defined]
        return "waited" if timed_out else "nowait"
    return "waited" if state == "40P01" else ""


@dataclass(eq=False)
class _Frame:
    """One emulated transaction."""

    line: "Line"
    wrote: bool = False
    savepoints: int = 0
    settings: dict[str, str | None] = field(default_factory=dict)  # what SET LOCAL replaced


class Switchboard:
    """
    Shares one real connection among an operation's lines. Savepoints nest, so transactions can too, but not interleave:
    another thread's may run inside that of the request, and everyone else waits for it.
    """

    def __init__(self, held: Held, statements: StatementLog, retry_nowait: bool) -> None:
        self.held = held
        self.statements = statements
        self.wrote = False
        self.refusal: CowscoreError | None = None  # the host may catch it, but we still want to say why
        self.ended = False
        self.turn = threading.Condition()
        self.frames: list[_Frame] = []
        self._retry_nowait = retry_nowait
        self._main_thread = threading.get_ident()

    def check(self) -> None:
        if self.ended:
            raise Unsupported(f"{ENDED} database.")
        if self.held.lost:
            raise gave_way(self.held.lost)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Turn the errors that only a session gets into ours, so that the host does not take them for its own."""
        try:
            yield
        except psycopg.Error as error:
            why = why_lost(self.held, error)
            if why and (why != "nowait" or self._retry_nowait):
                self.held.lost = why
                raise gave_way(why) from error
            if error.sqlstate == "CW413":
                self.refusal = too_many_rows()
                raise self.refusal from error
            raise

    def wait_for_turn(self, line: "Line") -> None:
        def may_go() -> bool:
            top = self.frames[-1].line if self.frames else line
            return self.ended or top.thread == line.thread or (top.thread == self._main_thread and not line.frame)

        if not self.turn.wait_for(may_go, _THREAD_WAIT):
            raise Unsupported("Two threads wait for each other's transactions, but a session has only one connection.")
        self.check()

    def push(self, line: "Line") -> _Frame:
        if self.frames:
            execute(self.held.driver, "SAVEPOINT cowscore")
        else:
            self.recover()
        self.frames.append(_Frame(line))
        return self.frames[-1]

    def recover(self) -> None:
        """Fetching from a server-side cursor can fail outside any statement that we see."""
        if self.held.status == TransactionStatus.INERROR:
            execute(self.held.driver, "ROLLBACK TO cowscore")

    def pop(self, frame: _Frame, commit: bool) -> None:
        if self.frames[-1] is not frame:
            raise Unsupported("Transactions on two aliases overlap, but a session has only one connection.")
        self.frames.pop()
        self.turn.notify_all()
        if self.held.lost or self.ended:
            return
        undo = "ROLLBACK TO cowscore" + ("; RELEASE cowscore" if self.frames else "")
        failed = self.held.status == TransactionStatus.INERROR
        if failed or (frame.wrote and not commit):
            execute(self.held.driver, undo)
        elif self.frames:
            execute(self.held.driver, self._restoring(frame) + "RELEASE cowscore")
            self.frames[-1].wrote |= frame.wrote
            self.frames[-1].savepoints += frame.savepoints + frame.wrote
        elif frame.wrote:
            self._commit(frame, undo)

    def _commit(self, frame: _Frame, undo: str) -> None:
        checks = f"SET CONSTRAINTS ALL IMMEDIATE; {self.held.restore_modes}; "
        try:
            execute(self.held.driver, f"{checks}{self._restoring(frame)}RELEASE cowscore; SAVEPOINT cowscore")
        except psycopg.Error as error:
            if error.sqlstate == "42704":  # a constraint was dropped since the transaction began
                self.held.lost = "schema"
            elif not why_lost(self.held, error):
                execute(self.held.driver, undo)
            if not frame.line.manual:
                raise
            with self.statements.record("COMMIT"):
                raise
        self.held.subtransactions += 1 + frame.savepoints

    def _restoring(self, frame: _Frame) -> str:
        restore = sql.SQL("SELECT set_config({}, {}, false); ")
        return "".join(restore.format(*item).as_string(self.held.driver) for item in frame.settings.items())


class Line:
    """What one of the host's connections becomes in a session: there is one for each thread and alias."""

    def __init__(self, board: Switchboard) -> None:
        self.board = board
        self.thread = threading.get_ident()
        self.manual = False
        self.frame: _Frame | None = None

    def vet(self, sql: str) -> Vetted:
        try:
            return vet(sql)
        except Unsupported as refusal:
            self.board.refusal = refusal
            raise

    def logged(self, sql: str) -> AbstractContextManager[Any]:
        return self.board.statements.record(sql)

    @contextmanager
    def statement(self, vetted: Vetted) -> Iterator[None]:
        board = self.board
        with board.turn:
            board.wait_for_turn(self)
            try:
                with board.watching():
                    self.frame = self.frame or board.push(self)
                    if vetted.bulky and board.held.status == TransactionStatus.INTRANS:
                        board.held.allow_silence()
                    if not vetted.reads_only:
                        self._expect_write(board.frames[-1], vetted)
                    yield
            except BaseException:
                if not self.manual:
                    self.rollback()
                raise
            if not self.manual:
                self.commit()

    def _expect_write(self, frame: _Frame, vetted: Vetted) -> None:
        held = self.board.held
        frame.wrote = self.board.wrote = True
        frame.savepoints += vetted.savepoints
        held.locked_tables |= vetted.locks_tables
        for name in vetted.local_settings:
            if name not in frame.settings and held.status == TransactionStatus.INTRANS:
                [(frame.settings[name],)] = execute(held.driver, "SELECT current_setting($1, true)", [name])

    def set_manual(self, manual: bool) -> None:
        if self.frame and self.manual and not manual:
            raise psycopg.ProgrammingError("can't change 'autocommit' now: connection in transaction status INTRANS")
        self.manual = manual

    def commit(self) -> None:
        self._end(commit=True)
        self.board.check()

    def rollback(self) -> None:
        self._end(commit=False)

    def _end(self, commit: bool) -> None:
        board = self.board
        with board.turn:
            frame, self.frame = self.frame, None
            if frame is None or frame not in board.frames:
                return
            board.turn.wait_for(lambda: board.ended or board.frames[-1].line.thread == self.thread, _THREAD_WAIT)
            if not board.ended:
                with board.watching():
                    board.pop(frame, commit)


def too_many_rows() -> OverLimit:
    return OverLimit(f'A session may change {config().limits.rows:,} rows (LIMITS["rows"]), so this was undone.')
