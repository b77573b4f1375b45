"""Serve a request in this process, apart from the caller, which may be a request itself."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import Context
from typing import TypeVar

from django.db import connections

_T = TypeVar("_T")


def on_new_thread(work: Callable[[], _T]) -> _T:
    """So that the two share no connection, language, time zone or user."""
    result: Future[_T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)
        finally:
            connections.close_all()

    threading.Thread(target=Context().run, args=[run], name="cowscore-request", daemon=True).start()
    return result.result()
