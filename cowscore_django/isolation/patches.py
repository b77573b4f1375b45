"""Hooks in Django that lead an operation's queries, from any thread or alias, to its session."""

import logging
from functools import wraps
from typing import Any

from django.core.handlers import exception
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.base.creation import BaseDatabaseCreation
from django.db.utils import ConnectionHandler
from django.http import HttpRequest, HttpResponse

from cowscore_django import database
from cowscore_django.context import current, outside
from cowscore_django.isolation import threads
from cowscore_django.isolation.connection.aliases import ReadOnlyCursor
from cowscore_django.isolation.connection.wrapper import SessionDatabase, in_session
from cowscore_django.isolation.contention import pool


def install() -> None:
    if "__getitem__" in vars(ConnectionHandler) and hasattr(ConnectionHandler.__getitem__, "__wrapped__"):
        return  # ready() runs again when a test overrides INSTALLED_APPS
    _route_connections()
    _route_cursors()
    _notice_exceptions()
    _close_before_test_databases_go()
    threads.install()
    logging.getLogger("django.request").addFilter(lambda record: not _lost())


def _route_connections() -> None:
    """`connections` is per thread, and an operation is not, so the context decides."""
    original = ConnectionHandler.__getitem__

    @wraps(original)
    def __getitem__(self: ConnectionHandler, alias: str) -> BaseDatabaseWrapper:
        if (active := current()) and (wrapper := active.database.wrapper(alias)):
            return wrapper
        return original(self, alias)

    ConnectionHandler.__getitem__ = __getitem__  # type: ignore[method-assign,assignment]


def _route_cursors() -> None:
    """For other databases, and for a wrapper that the host took from `connections` earlier or made for itself."""
    original = BaseDatabaseWrapper._cursor  # type: ignore[attr-defined]

    @wraps(original)
    def _cursor(self: BaseDatabaseWrapper, name: str | None = None) -> Any:
        active = current()
        if active is None or in_session(self):
            return original(self, name)
        if wrapper := active.database.wrapper(self.alias):
            return original(wrapper, name)
        with outside():  # its own set-up statements
            cursor = original(self, name)
        cursor.cursor = ReadOnlyCursor(cursor.cursor, self.alias, active)
        return cursor

    BaseDatabaseWrapper._cursor = _cursor  # type: ignore[attr-defined]


def _lost() -> bool:
    active = current()
    return active is not None and isinstance(active.database, SessionDatabase) and bool(active.database.held.lost)


def _notice_exceptions() -> None:
    """Keep a view's exception for the journal. An attempt that gave way is run again, so it is no error to report."""
    original = exception.response_for_exception

    @wraps(original)
    def response_for_exception(request: HttpRequest, exc: Exception) -> HttpResponse:
        if _lost():
            return HttpResponse(status=503)
        response = original(request, exc)
        if (active := current()) and response.status_code >= 500:
            active.scratch["exception"] = exc
        return response

    exception.response_for_exception = response_for_exception


def _close_before_test_databases_go() -> None:
    original = BaseDatabaseCreation.destroy_test_db

    @wraps(original)
    def destroy_test_db(*args: Any, **kwargs: Any) -> None:
        pool.close()
        database.close()
        original(*args, **kwargs)

    BaseDatabaseCreation.destroy_test_db = destroy_test_db  # type: ignore[method-assign]
