"""
Imitate autocommit and transactions with savepoints.

A savepoint named `cowscore` always stands at the last emulated commit. To commit is to check the deferred constraints
and move it up; to roll back is to return to it. A plain read therefore costs no extra round trip.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from cowscore_django.capture.statements import StatementLog
from cowscore_django.context import Active
from cowscore_django.database import execute
from cowscore_django.driver import TransactionStatus, psycopg, sql
from cowscore_django.errors import Busy, Unsupported
from cowscore_django.isolation.connection.held import HeldConnection
from cowscore_django.isolation.connection.side_commits import LAST_ENTRY, SideCommits
from cowscore_django.isolation.connection.sql_rules import SqlTraits, classify
from cowscore_django.limits import too_many_rows

_THREAD_WAIT = 10
# The setting tells the capture log that what is written meanwhile is the work of deferred triggers.
_CHECK_CONSTRAINTS = (
    "SET LOCAL cowscore.committing = 'on'; SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL cowscore.committing = ''"
)
ENDED = (
    "This code was started by a session's operation that has ended, so it can reach neither the session nor the real"
)


def gave_way(why: str) -> Busy:
    cause = "lost its database connection" if why in ("silent", "unwatched") else "had to give way to other work"
    return Busy(f"The session {cause}. Nothing of this operation was kept, so it can be tried again.")


def why_lost(held: HeldConnection, error: BaseException) -> str:
    """
    Why the transaction was lost, or "" for an error that the host would have had outside a session too.

    "silent": PostgreSQL ended the connection. "waited": a lock timed out or deadlocked, or a row is newer than a
    re-run's snapshot. "nowait": NOWAIT found a lock.
    """
    state = getattr(error, "sqlstate", None)
    if held.lost:
        return held.lost
    if held.driver.closed:
        return "silent"
    if state == "55P03":
        timed_out = error.diag.source_function == "ProcessInterrupts"  # type: ignore[attr-defined]
        return "waited" if timed_out else "nowait"
    # The watcher's cancel can land on the connection's next request. Only the message tells it from the host's own
    # statement_timeout.
    if state == "57014" and "user request" in str(error).partition("\n")[0]:
        return "waited"
    return "waited" if state in ("40P01", "40001") else ""


@dataclass(eq=False)
class _Transaction:
    """One emulated transaction."""

    virtual: "VirtualConnection"
    wrote: bool = False
    savepoints: int = 0
    since: int = 0  # for a nested one: the capture log's last entry when it began
    settings: dict[str, str | None] = field(default_factory=dict)  # what SET LOCAL replaced


class SharedConnection:
    """
    The one real connection that all of an operation's threads and aliases share.

    Each emulated transaction is a savepoint, so they form a stack: they can nest, but not interleave. Another thread's
    transaction may run inside the request's own, and every other thread waits until it has ended.
    """

    def __init__(self, held: HeldConnection, active: Active, statements: StatementLog, retry_nowait: bool) -> None:
        self.held = held
        self.active = active
        self.statements = statements
        self.wrote = False  # since the changes were last collected
        self.ended = False
        self.turn = threading.Condition()  # held by the thread that is using the connection
        self.transactions: list[_Transaction] = []
        self._side_commits = SideCommits(held)
        self._retry_nowait = retry_nowait
        self._main_thread = threading.get_ident()

    def check(self) -> None:
        if self.ended:
            raise Unsupported(f"{ENDED} database.")
        if self.held.lost:
            raise gave_way(self.held.lost)

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn the errors that only a session gets into ours, so that the host does not take them for its own."""
        try:
            yield
        except psycopg.Error as error:
            if error.sqlstate == "CW413" or (error.sqlstate == "2200H" and "cowscore_rows" in str(error)):
                raise self.active.refuse(too_many_rows()) from error
            why = why_lost(self.held, error)
            if why and (why != "nowait" or self._retry_nowait):
                self.held.lost = why
                raise gave_way(why) from error
            raise

    def wait_for_turn(self, virtual: "VirtualConnection") -> None:
        """
        Block until `virtual` may send a statement on the real connection. The caller must hold `self.turn`.

        It may if no emulated transaction is open, or if the innermost belongs to its own thread. It may also run inside
        a transaction of the request's thread, provided that it has none of its own open. A wait that times out is taken
        for a deadlock, and raises `Unsupported`.
        """

        def may_go() -> bool:
            top = self.transactions[-1].virtual if self.transactions else virtual
            return (
                self.ended
                or top.thread == virtual.thread
                or (top.thread == self._main_thread and not virtual.transaction)
            )

        if not self.turn.wait_for(may_go, _THREAD_WAIT):
            raise Unsupported("Two threads wait for each other's transactions, but a session has only one connection.")
        self.check()

    def push(self, virtual: "VirtualConnection") -> _Transaction:
        """Begin an emulated transaction. The outermost needs no savepoint: the one at the last commit serves."""
        transaction = _Transaction(virtual)
        if self.transactions:
            [(transaction.since,)] = execute(self.held.driver, f"{LAST_ENTRY}; SAVEPOINT cowscore")
        else:
            self.recover()
        self.transactions.append(transaction)
        return transaction

    def recover(self) -> None:
        """Fetching from a server-side cursor can fail outside any statement that we see."""
        if self.held.status == TransactionStatus.INERROR:
            execute(self.held.driver, "ROLLBACK TO cowscore")

    def pop(self, transaction: _Transaction, commit: bool) -> None:
        """End the innermost emulated transaction. A nested one that commits becomes part of the one around it."""
        if self.transactions[-1] is not transaction:
            raise Unsupported("Transactions on two aliases overlap, but a session has only one connection.")
        self.transactions.pop()
        self.turn.notify_all()
        if self.held.lost or self.ended:
            return
        undo = "ROLLBACK TO cowscore" + ("; RELEASE cowscore" if self.transactions else "")
        failed = self.held.status == TransactionStatus.INERROR
        if failed or (transaction.wrote and not commit):
            execute(self.held.driver, undo)
            self.restore_side_commits()
        elif self.transactions:
            execute(self.held.driver, self._restoring(transaction) + "RELEASE cowscore")
            self.transactions[-1].wrote |= transaction.wrote
            self.transactions[-1].savepoints += transaction.savepoints + transaction.wrote
            if transaction.wrote:
                self._side_commits.note(transaction.since)
        elif transaction.wrote:
            self._commit(transaction, undo)

    def restore_side_commits(self) -> None:
        """After a rollback. One that rested on the rows which are now gone would have failed outside a session too."""
        for lost in self._side_commits.take_lost():
            transaction = self.push(VirtualConnection(self))
            transaction.wrote = self.wrote = True
            with suppress(psycopg.IntegrityError, psycopg.ProgrammingError):
                try:
                    self._side_commits.write_again(lost)
                finally:
                    self.pop(transaction, commit=True)

    def _commit(self, transaction: _Transaction, undo: str) -> None:
        """Do what COMMIT would: check the deferred constraints and undo SET LOCAL. Then move the savepoint up."""
        try:
            checks = f"{_CHECK_CONSTRAINTS}; {self.held.restore_modes}; "
            execute(self.held.driver, f"{checks}{self._restoring(transaction)}RELEASE cowscore; SAVEPOINT cowscore")
        except psycopg.Error as error:
            if error.sqlstate == "42704":  # a constraint was dropped since the transaction began
                self.held.lost = "schema"
            elif not why_lost(self.held, error):
                execute(self.held.driver, undo)
                self.restore_side_commits()
            if not transaction.virtual.manual:
                raise
            with self.statements.record("COMMIT"):  # so that the statement log shows where the error came from
                raise
        self.held.subtransactions += 1 + transaction.savepoints
        self._side_commits.forget()

    def _restoring(self, transaction: _Transaction) -> str:
        """SQL that puts back the settings which the transaction changed with SET LOCAL."""
        restore = sql.SQL("SELECT set_config({}, {}, false); ")
        return "".join(restore.format(*item).as_string(self.held.driver) for item in transaction.settings.items())


class VirtualConnection:
    """What one of the host's connections becomes in a session: there is one for each thread and alias."""

    def __init__(self, shared: SharedConnection) -> None:
        self.shared = shared
        self.thread = threading.get_ident()
        self.manual = False  # autocommit is off, as it is inside atomic()
        self.transaction: _Transaction | None = None

    def classify(self, sql: str) -> SqlTraits:
        try:
            return classify(sql)
        except Unsupported as refusal:
            self.shared.active.refuse(refusal)
            raise

    def logged(self, sql: str) -> AbstractContextManager[Any]:
        return self.shared.statements.record(sql)

    @contextmanager
    def statement(self, traits: SqlTraits) -> Iterator[None]:
        """Wrap one of the host's statements. In autocommit it gets an emulated transaction of its own."""
        shared = self.shared
        with shared.turn:
            shared.wait_for_turn(self)
            try:
                with shared.translating_errors():
                    self.transaction = self.transaction or shared.push(self)
                    if traits.bulky and shared.held.status == TransactionStatus.INTRANS:
                        shared.held.allow_silence()
                    if not traits.reads_only:
                        self._expect_write(shared.transactions[-1], traits)
                    yield
                    if traits.rolls_back and shared.held.status == TransactionStatus.INTRANS:
                        shared.restore_side_commits()
            except BaseException:
                if not self.manual:
                    self.rollback()
                raise
            if not self.manual:
                self.commit()

    def _expect_write(self, transaction: _Transaction, traits: SqlTraits) -> None:
        held = self.shared.held
        transaction.wrote = self.shared.wrote = True
        transaction.savepoints += traits.savepoints
        held.locked_tables |= traits.locks_tables
        for name in traits.local_settings:
            if name not in transaction.settings and held.status == TransactionStatus.INTRANS:
                [(transaction.settings[name],)] = execute(held.driver, "SELECT current_setting($1, true)", [name])

    def set_manual(self, manual: bool) -> None:
        if self.transaction and self.manual and not manual:
            raise psycopg.ProgrammingError("can't change 'autocommit' now: connection in transaction status INTRANS")
        self.manual = manual

    def commit(self) -> None:
        self._end(commit=True)
        self.shared.check()

    def rollback(self) -> None:
        self._end(commit=False)

    def _end(self, commit: bool) -> None:
        shared = self.shared
        with shared.turn:
            transaction, self.transaction = self.transaction, None
            if transaction is None or transaction not in shared.transactions:
                return
            shared.turn.wait_for(
                lambda: shared.ended or shared.transactions[-1].virtual.thread == self.thread, _THREAD_WAIT
            )
            if not shared.ended:
                with shared.translating_errors():
                    shared.pop(transaction, commit)
