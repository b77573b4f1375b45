"""psycopg's connection and cursors as the host meets them in a session, so that going past Django changes nothing."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any, Protocol

import psycopg

from cowscore_django.capture.statements import text_of
from cowscore_django.isolation.connection.sql_rules import Vetted, vet

_BULKY = 2000  # values


class Line(Protocol):
    """What one of the host's connections becomes in a session: see `autocommit.Line`."""

    manual: bool

    def statement(self, vetted: Vetted) -> AbstractContextManager[None]: ...
    def logged(self, sql: str) -> AbstractContextManager[Any]: ...
    def vet(self, sql: str) -> Vetted: ...
    def set_manual(self, manual: bool) -> None: ...
    def commit(self) -> None: ...
    def rollback(self) -> None: ...


class Lines(Protocol):
    def line(self) -> Line: ...


class GuardedConnection(psycopg.Connection[Any]):
    lines: Lines | None = None  # set while an operation runs

    def cursor(self, *args: Any, **kwargs: Any) -> Any:
        cursor = super().cursor(*args, **kwargs)
        return bind(cursor, self.lines.line()) if self.lines else cursor

    def commit(self) -> None:
        if self.lines:
            self.lines.line().commit()

    def rollback(self) -> None:
        if self.lines:
            self.lines.line().rollback()

    def close(self) -> None:
        """The pool decides."""

    def _set_autocommit(self, value: bool) -> None:
        if self.lines:
            self.lines.line().set_manual(not value)

    set_autocommit = _set_autocommit

    @contextmanager
    def transaction(self, *args: Any, **kwargs: Any) -> Iterator[psycopg.Transaction]:
        line = self.lines.line() if self.lines else None
        outermost = line if line and not line.manual else None
        if outermost:
            outermost.set_manual(True)
        try:
            if line:
                with line.statement(Vetted(reads_only=False, savepoints=1)):
                    pass  # only to count the savepoint that psycopg is about to make
            with super().transaction(*args, **kwargs) as block:
                yield block
            if outermost:
                outermost.commit()
        finally:
            if outermost:
                outermost.rollback()
                outermost.set_manual(False)


class _Guard:
    """Mixed into whichever cursor class the host uses."""

    __slots__ = ()

    def _statement(self: Any, query: Any, params: Any = None) -> tuple[Vetted, AbstractContextManager[None]]:
        line = self._cowscore_line
        vetted = line.vet(text_of(query, self))
        bulky = isinstance(params, list | tuple) and _is_bulky(params)
        if vetted.needs_values and params:
            vetted = line.vet(psycopg.ClientCursor(self.connection).mogrify(query, params))
        if isinstance(self, psycopg.ServerCursor):  # it must outlive the rollback of a later statement
            vetted = Vetted(reads_only=False)
        return vetted, line.statement(replace(vetted, bulky=True) if bulky else vetted)

    def execute(self, query: Any, params: Any = None, **kwargs: Any) -> Any:
        vetted, statement = self._statement(query, params)
        with statement:
            return super().execute("SELECT WHERE false" if vetted.moot else query, params, **kwargs)  # type: ignore[misc]

    def executemany(self, query: Any, params_seq: Any, **kwargs: Any) -> None:
        with self._statement(query)[1]:
            super().executemany(query, params_seq, **kwargs)  # type: ignore[misc]

    def stream(self, query: Any, params: Any = None, **kwargs: Any) -> Iterator[Any]:
        with self._statement(query, params)[1]:
            yield from super().stream(query, params, **kwargs)  # type: ignore[misc]

    @contextmanager
    def copy(self: Any, statement: Any, params: Any = None, **kwargs: Any) -> Iterator[psycopg.Copy]:
        logged = self._cowscore_line.logged(text_of(statement, self))  # Django's execute_wrapper never sees COPY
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
    return type(cursor_class.__name__, (_Guard, cursor_class), {"_cowscore_line": _UNATTENDED})


def bind(cursor: Any, line: Line) -> Any:
    cursor._cowscore_line = line
    return cursor


class _Unattended:
    """For a cursor made between operations, by psycopg itself or by a thread that outlived one."""

    vet = staticmethod(vet)

    def statement(self, vetted: Vetted) -> AbstractContextManager[None]:
        return nullcontext()

    def logged(self, sql: str) -> AbstractContextManager[None]:
        return nullcontext()


_UNATTENDED = _Unattended()
