"""Open a session, run operations in it, and finish it."""

from cowscore_django.sessions.lifecycle import (
    current_session,
    discard_session,
    finish_session,
    get_session,
    open_session,
)
from cowscore_django.sessions.lifecycle import inspect as inspect
from cowscore_django.sessions.python import operation

__all__ = [
    "current_session",
    "discard_session",
    "finish_session",
    "get_session",
    "inspect",
    "open_session",
    "operation",
]
