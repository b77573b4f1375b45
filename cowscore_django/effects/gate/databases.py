"""A second connection to PostgreSQL, made past Django. libpq has its own sockets, so the driver is patched."""

from itertools import islice
from typing import Any

from cowscore_django import database
from cowscore_django.capture.callers import module_of, stack
from cowscore_django.context import Active
from cowscore_django.driver import psycopg
from cowscore_django.effects.gate import rules, sockets
from cowscore_django.hooks import Function, divert, on_import, patch

_DJANGOS_OWN = ("django.db.backends", "psycopg_pool")


def install() -> None:
    # `psycopg.connect` was bound to the class's method on import, so patching the class does not reach it.
    for owner in (psycopg, psycopg.Connection, psycopg.AsyncConnection):
        patch(owner, "connect", _watch_connect)
    on_import("psycopg2", lambda module: patch(module, "connect", _watch_connect))
    for cursor in (psycopg.Cursor, psycopg.AsyncCursor):
        for name in ("execute", "executemany", "copy", "stream"):
            divert(cursor, name, _statement)


def _watch_connect(original: Function) -> Function:
    def connect(*args: Any, **kwargs: Any) -> Any:
        if rules.watching() and not any(module_of(frame).startswith(_DJANGOS_OWN) for frame in stack()):
            text = next(
                (each for each in (*args, kwargs.get("conninfo"), kwargs.get("dsn")) if isinstance(each, str)), ""
            )
            given = psycopg.conninfo.conninfo_to_dict(text) | kwargs
            _admit(given.get("host") or "localhost", given.get("port") or 5432)
        return original(*args, **kwargs)

    return connect


def _statement(active: Active, original: Function, cursor: Any, /, *args: Any, **kwargs: Any) -> Any:
    """For a connection that was opened earlier. Django's other aliases are kept read-only in `isolation`."""
    connection = cursor.connection
    if not database.owns(connection) and not any(
        module_of(frame).startswith(_DJANGOS_OWN) for frame in islice(stack(), 8)
    ):
        _admit(connection.info.host, connection.info.port)
    return original(cursor, *args, **kwargs)


def _admit(host: object, port: object) -> None:
    sockets.admit(host if str(host).startswith("/") else (host, port), "a second database connection to")
