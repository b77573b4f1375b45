"""psycopg's connection and cursors as the host meets them in a session, so that going past Django changes nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any, Protocol

from cowscore_django.capture.statements import text_of
from cowscore_django.driver import Driver, psycopg
from cowscore_django.isolation.connection.sql_rules import SqlTraits, classify

_BULKY = 2000  # values


class VirtualConnection(Protocol):
    """What one of the host's connections becomes in a session: see `autocommit.VirtualConnection`."""

    manual: bool

    def statement(self, traits: SqlTraits) -> AbstractContextManager[None]: ...
    def logged(self, sql: str) -> AbstractContextManager[Any]: ...
    def classify(self, sql: str) -> SqlTraits: ...
    def set_manual(self, manual: bool) -> None: ...
    def commit(self) -> None: ...
    def rollback(self) -> None: ...


class ConnectionSource(Protocol):
    def virtual(self) -> VirtualConnection: ...


class GuardedConnection(Driver):
    source: ConnectionSource | None = None  # set while an operation runs

    def cursor(self, *args: Any, **kwargs: Any) -> Any:
        cursor = super().cursor(*args, **kwargs)
        return bind(cursor, self.source.virtual()) if self.source else cursor

    def commit(self) -> None:
        if self.source:
            self.source.virtual().commit()

    def rollback(self) -> None:
        if self.source:
            self.source.virtual().rollback()

    def close(self) -> None:
        """Does nothing: the pool decides when the real connection closes."""

    def _set_autocommit(self, value: bool) -> None:
        if self.source:
            self.source.virtual().set_manual(not value)

    set_autocommit = _set_autocommit

    @contextmanager
    def transaction(self, *args: Any, **kwargs: Any) -> Iterator[psycopg.Transaction]:
        virtual = self.source.virtual() if self.source else None
        outermost = virtual if virtual and not virtual.manual else None
        if outermost:
            outermost.set_manual(True)
        try:
            if virtual:
                with virtual.statement(SqlTraits(reads_only=False, savepoints=1)):
                    pass  # only to count the savepoint that psycopg is about to make
            try:
                with super().transaction(*args, **kwargs) as block:
                    yield block
            finally:
                if virtual:
                    with virtual.statement(SqlTraits(rolls_back=True)):
                        pass  # psycopg may have rolled it back
            if outermost:
                outermost.commit()
        finally:
            if outermost:
                outermost.rollback()
                outermost.set_manual(False)


class _Guard:
    """Mixed into whichever cursor class the host uses."""

    __slots__ = ()

    def _statement(self: Any, query: Any, params: Any = None) -> tuple[SqlTraits, AbstractContextManager[None]]:
        virtual = self._cowscore_connection
        traits = virtual.classify(text_of(query, self))
        bulky = isinstance(params, list | tuple) and _is_bulky(params)
        if traits.needs_values and params:
            traits = virtual.classify(psycopg.ClientCursor(self.connection).mogrify(query, params))
        if isinstance(self, psycopg.ServerCursor):  # it must outlive the rollback of a later statement
            traits = SqlTraits(reads_only=False)
        return traits, virtual.statement(replace(traits, bulky=True) if bulky else traits)

    def execute(self, query: Any, params: Any = None, **kwargs: Any) -> Any:
        traits, statement = self._statement(query, params)
        with statement:
            return super().execute("SELECT WHERE false" if traits.skipped else query, params, **kwargs)  # type: ignore[misc]

    def executemany(self, query: Any, params_seq: Any, **kwargs: Any) -> None:
        with self._statement(query)[1]:
            super().executemany(query, params_seq, **kwargs)  # type: ignore[misc]

    def stream(self, query: Any, params: Any = None, **kwargs: Any) -> Iterator[Any]:
        with self._statement(query, params)[1]:
            yield from super().stream(query, params, **kwargs)  # type: ignore[misc]

    @contextmanager
    def copy(self: Any, statement: Any, params: Any = None, **kwargs: Any) -> Iterator[psycopg.Copy]:
        # Logged here, because Django's execute_wrapper never sees COPY.
        logged = self._cowscore_connection.logged(text_of(statement, self))
        with logged, self._statement(statement, params)[1], super().copy(statement, params, **kwargs) as copy:  # type: ignore[misc]
            yield copy


def _is_bulky(params: Sequence[Any]) -> bool:
    return len(params) + sum(len(value) for value in params if isinstance(value, list)) > _BULKY


def guard(driver: Any) -> None:
    driver.__class__ = GuardedConnection
    driver.cursor_factory = guarded(driver.cursor_factory)
    driver.server_cursor_factory = guarded(driver.server_cursor_factory)


@cache
def guarded(cursor_class: Any) -> Any:
    return type(cursor_class.__name__, (_Guard, cursor_class), {"_cowscore_connection": _UNATTENDED})


def bind(cursor: Any, virtual: VirtualConnection) -> Any:
    cursor._cowscore_connection = virtual
    return cursor


class _Unattended:
    """For a cursor made between operations, by psycopg itself or by a thread that outlived one."""

    classify = staticmethod(classify)

    def statement(self, traits: SqlTraits) -> AbstractContextManager[None]:
        return nullcontext()

    def logged(self, sql: str) -> AbstractContextManager[None]:
        return nullcontext()


_UNATTENDED = _Unattended()
