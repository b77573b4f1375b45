"""The DatabaseWrapper that Django gets during an operation. It goes on believing that it is in autocommit."""

import threading
from functools import cache
from typing import Any, NoReturn

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from cowscore_django.capture.statements import StatementLog
from cowscore_django.context import Active, Draft, within
from cowscore_django.database import backend
from cowscore_django.driver import TransactionStatus, psycopg
from cowscore_django.errors import Disabled, Unsupported
from cowscore_django.isolation.connection import aliases, cursors
from cowscore_django.isolation.connection.autocommit import SharedConnection, VirtualConnection, gave_way
from cowscore_django.isolation.connection.held import HeldConnection


class _InSession:
    """Mixed into the host's own backend."""

    virtual: VirtualConnection
    run_on_commit: list[Any]
    wrap_database_errors: Any

    def _set_autocommit(self, autocommit: bool) -> None:
        with self.wrap_database_errors:
            self.virtual.set_manual(not autocommit)

    def _commit(self) -> None:
        with self.wrap_database_errors:
            self.virtual.commit()

    def _rollback(self) -> None:
        with self.wrap_database_errors:
            self.virtual.rollback()

    def close(self: Any) -> None:
        """Ends an open transaction, as closing would, and keeps the connection."""
        self.run_on_commit = []
        self._rollback()
        if self.in_atomic_block:
            self.needs_rollback = True
        else:
            self.autocommit = self.settings_dict["AUTOCOMMIT"]
            self.virtual.manual = not self.autocommit

    def close_if_unusable_or_obsolete(self) -> None:
        pass

    def close_pool(self) -> None:
        pass

    def create_cursor(self: Any, name: str | None = None) -> Any:
        self.virtual.shared.check()
        cursor = super().create_cursor(name)  # type: ignore[misc]
        if not hasattr(cursor, "_cowscore_connection"):  # Django makes its server-side cursors by itself
            plain = cursor
            cursor = cursors.guarded(plain.__class__)(self.connection, name, scrollable=False, withhold=True)
            cursor._adapters = plain.adapters
            plain.close()
        return cursors.bind(cursor, self.virtual)


@cache
def _session_backend() -> Any:
    return type("DatabaseWrapper", (_InSession, backend()), {"__module__": backend().__module__})


def in_session(wrapper: object) -> bool:
    return isinstance(wrapper, _InSession)


class SessionDatabase:
    """The session's view of the database, for one attempt at an operation."""

    def __init__(self, held: HeldConnection, draft: Draft, retry_nowait: bool) -> None:
        self.held = held
        self.active = Active(draft, self)
        self.statements = StatementLog(self.active)
        self.shared = SharedConnection(held, self.active, self.statements, retry_nowait)
        self._local = threading.local()
        held.driver.source = self  # type: ignore[attr-defined]

    def wrapper(self, alias: str) -> BaseDatabaseWrapper | None:
        """This thread's wrapper, or None for an alias that is another database."""
        wrapper: BaseDatabaseWrapper | None = self._local.__dict__.get(alias)
        if wrapper is None and aliases.joins(alias):
            wrapper = self._local.__dict__[alias] = self._new_wrapper(alias)
        return wrapper

    def require_routed(self) -> None:
        """Before the host's code runs. Another library may have replaced the method that we patched."""
        with within(self.active):
            routed = connections[DEFAULT_DB_ALIAS] is self.wrapper(DEFAULT_DB_ALIAS)
        if not routed:
            raise Disabled(
                "Queries would not reach the session, so nothing was run. Something has replaced Django's "
                "ConnectionHandler.__getitem__ without calling the one before it."
            )

    def virtual(self) -> VirtualConnection:
        virtual: VirtualConnection = self.wrapper(DEFAULT_DB_ALIAS).virtual  # type: ignore[union-attr]
        return virtual

    def _new_wrapper(self, alias: str) -> BaseDatabaseWrapper:
        with within(None):
            real = connections[alias]
        wrapper = _session_backend()(real.settings_dict, alias)
        wrapper.connection = self.held.driver
        wrapper.virtual = VirtualConnection(self.shared)
        wrapper.autocommit = real.settings_dict["AUTOCOMMIT"]
        wrapper.virtual.manual = not wrapper.autocommit
        wrapper.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        wrapper.force_debug_cursor, wrapper.queries_log = real.force_debug_cursor, real.queries_log
        # The host's own: from `connection_created`, or from code further out than our middleware.
        wrapper.execute_wrappers = [*(real.execute_wrappers or self.held.template.execute_wrappers), self.statements]
        return wrapper  # type: ignore[no-any-return]

    def collect(self, origin: str = "") -> None:
        shared, draft = self.shared, self.active.draft
        with shared.turn, shared.translating_errors():
            shared.check()
            if shared.transactions:
                return  # not committed yet: a later call gets them, or they are rolled back
            if self.held.status == TransactionStatus.IDLE:
                raise Unsupported(
                    "The host ended the session's transaction past the driver, so the operation is undone."
                )
            shared.recover()
            if not shared.wrote:
                return
            shared.wrote = False
            for entry in self.held.log.read_all_written(self.held.locked_tables, self.held.own_settings):
                draft.tables[entry.table.name] = entry.table
                draft.changes.append(entry.for_journal(origin, draft.masker))

    def give_way(self) -> NoReturn:
        self.held.lost = self.held.lost or "waited"
        raise gave_way(self.held.lost)

    def abandon_transactions(self) -> None:
        """What the host left uncommitted is lost, as it would be when its connection closed."""
        shared = self.shared
        with shared.turn, shared.translating_errors():
            shared.check()
            while shared.transactions and self.held.status != TransactionStatus.IDLE:
                shared.transactions[-1].virtual.transaction = None
                shared.pop(shared.transactions[-1], commit=False)
            shared.transactions.clear()

    def end(self) -> None:
        with self.shared.turn:
            self.active.ended = self.shared.ended = True
            self.held.driver.source = None  # type: ignore[attr-defined]
            self.shared.turn.notify_all()
