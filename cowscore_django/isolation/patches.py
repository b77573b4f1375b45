"""Patches to Django that lead an operation's queries, from any thread or alias, to its session."""

import logging
from typing import Any

from django.core.handlers import exception
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.base.creation import BaseDatabaseCreation
from django.db.utils import ConnectionHandler
from django.http import HttpRequest, HttpResponse

from cowscore_django import database
from cowscore_django.context import Active, current, outside
from cowscore_django.hooks import Function, divert, patch
from cowscore_django.isolation import memory, threads
from cowscore_django.isolation.connection.aliases import ReadOnlyCursor
from cowscore_django.isolation.connection.wrapper import SessionDatabase, in_session
from cowscore_django.isolation.contention import pool


def install() -> None:
    patch(ConnectionHandler, "__getitem__", _route_connections)
    divert(BaseDatabaseWrapper, "_cursor", _route_cursor)
    divert(exception, "response_for_exception", _note_exception)
    patch(BaseDatabaseCreation, "destroy_test_db", _close_ours_first)
    threads.install()
    memory.install()
    logging.getLogger("django.request").addFilter(_worth_logging)


def _route_connections(original: Function) -> Function:
    """`connections[alias]` is per thread, and an operation can span threads, so the context variable decides."""

    # Written out rather than diverted, because production calls this several times for each query.
    def __getitem__(self: ConnectionHandler, alias: str) -> Any:
        if (active := current()) and (wrapper := active.database.wrapper(alias)):
            return wrapper
        return original(self, alias)

    return __getitem__


def _route_cursor(active: Active, original: Function, real: BaseDatabaseWrapper, /, name: str | None = None) -> Any:
    """For other databases, and for a wrapper that the host took from `connections` earlier or made for itself."""
    if in_session(real):
        return original(real, name)
    if wrapper := active.database.wrapper(real.alias):
        return original(wrapper, name)
    with outside():  # connecting runs set-up statements, which need not be reads
        cursor = original(real, name)
    cursor.cursor = ReadOnlyCursor(cursor.cursor, real.alias, active)
    return cursor


def _gave_way(active: Active | None) -> bool:
    return active is not None and isinstance(active.database, SessionDatabase) and bool(active.database.held.lost)


def _worth_logging(record: logging.LogRecord) -> bool:
    return not _gave_way(current())


def _note_exception(active: Active, original: Function, /, request: HttpRequest, exc: Exception) -> Any:
    """Keep a view's exception for the journal. An attempt that gave way is run again, so it is no error to report."""
    if _gave_way(active):
        return HttpResponse(status=503)
    response = original(request, exc)
    if response.status_code >= 500:
        active.exception = exc
    return response


def _close_ours_first(original: Function) -> Function:
    """PostgreSQL will not drop a test database while our connections to it are open."""

    def destroy_test_db(*args: Any, **kwargs: Any) -> Any:
        pool.close()
        database.close()
        return original(*args, **kwargs)

    return destroy_test_db
