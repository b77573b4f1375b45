"""
On a session server, Django's ordinary connections are read-only in PostgreSQL itself. Code that has lost its session,
such as a callback on a thread that was already running, can then commit nothing.

cowscore's own code, which opens, finishes and scores sessions, gets a writable connection of its own.
"""

from functools import cache
from typing import Any

from asgiref.local import Local
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.utils import ConnectionHandler

from cowscore_django import database
from cowscore_django.conf import config
from cowscore_django.context import deliberate
from cowscore_django.errors import Disabled
from cowscore_django.hooks import Function, patch

_own = Local(thread_critical=True)


@cache
def install() -> None:
    _go_past_the_pooler()
    connection_created.connect(_make_read_only)
    for opened in connections.all(initialized_only=True):  # while the host was loading
        if opened.vendor == "postgresql" and opened.connection:
            opened.connection.close()
            opened.connection = None
    patch(ConnectionHandler, "__getitem__", _route_own_queries)
    patch(ConnectionHandler, "close_all", _close_own_too)


def _go_past_the_pooler() -> None:
    """A setting made through a pooler would stay on a connection that production uses next."""
    direct = {key.upper(): value for key, value in config().database.items() if key.upper() in ("HOST", "PORT", "NAME")}
    pooled = {key: connections.settings[DEFAULT_DB_ALIAS][key] for key in ("HOST", "PORT", "NAME")}
    for settings in connections.settings.values():
        if pooled.items() <= settings.items():
            settings.update(direct)


def _make_read_only(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    if connection.vendor != "postgresql" or database.is_ours(connection):
        return
    driver = connection.connection
    if database.behind_a_pooler(driver):
        driver.close()
        connection.connection = None
        raise Disabled(
            f"The database {connection.alias!r} is behind a connection pooler, so a session server cannot make it "
            "read-only. Give the session server the address of PostgreSQL itself."
        )
    driver.commit()  # with AUTOCOMMIT off, a setting made inside this first transaction could be rolled back
    database.execute(driver, "SET default_transaction_read_only = on")
    driver.commit()


def _route_own_queries(original: Function) -> Function:
    def __getitem__(self: ConnectionHandler, alias: str) -> Any:
        if alias != DEFAULT_DB_ALIAS or not deliberate():
            return original(self, alias)
        if not hasattr(_own, "wrapper"):
            # Stored before it opens: a `connection_created` receiver, such as contrib.postgres's, asks for it again.
            _own.wrapper = database.unopened("cowscore-control")
            try:
                database.open_connection(_own.wrapper)
            except BaseException:
                close_own()
                raise
        return _own.wrapper

    return __getitem__


def _close_own_too(original: Function) -> Function:
    def close_all(self: ConnectionHandler) -> None:
        original(self)
        close_own()

    return close_all


def close_own() -> None:
    """At the end of each request. Few need the writable connection, so it is not kept."""
    if wrapper := getattr(_own, "wrapper", None):
        del _own.wrapper
        wrapper.close()
