"""Tell a thread that serves the whole process from one that does a request's work, judging by its stack."""

import ast
import linecache
from collections.abc import Iterator
from contextlib import suppress
from queue import LifoQueue
from types import FrameType
from uuid import UUID

from django.db.models import Model, QuerySet
from django.http import HttpRequest

_PLUMBING = ("threading", "cowscore_django", "gevent", "sentry_sdk.integrations")
_OF_A_REQUEST = (Model, QuerySet, HttpRequest, UUID)


def waits_for_work(frame: FrameType) -> bool:
    """Whether the thread is blocked in `Queue.get()` on an empty queue."""
    caller = frame.f_back
    if not (caller and (frame.f_code.co_name, caller.f_code.co_name) == ("wait", "get")):
        return False
    queue = caller.f_locals.get("self")
    return not isinstance(queue, LifoQueue) and not getattr(queue, "queue", True)  # a LifoQueue is a connection pool


def runs_for_ever(frame: FrameType) -> bool:
    """
    Whether the thread's own function, or one that it calls directly, is in a `while` loop, and was given nothing of a
    request's. `flush_forever()` is such a thread. `poll(order.pk)` is not: it would finish the session's work for real.
    """
    frames = []
    at: FrameType | None = frame
    while at:
        frames += [] if str(at.f_globals.get("__name__")).startswith(_PLUMBING) else [at]
        at = at.f_back
    return any(map(_in_endless_loop, frames[-2:])) and not any(_given_a_requests_data(frames[-1]))


def _in_endless_loop(frame: FrameType) -> bool:
    with suppress(SyntaxError):
        tree = ast.parse("".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals)))
        return any(
            frame.f_code.co_firstlineno <= node.lineno <= frame.f_lineno <= (node.end_lineno or 0)
            for node in ast.walk(tree)
            if isinstance(node, ast.While) or (isinstance(node, ast.For) and _is_endless_iter(node.iter))
        )
    return False


def _is_endless_iter(node: ast.expr) -> bool:
    """As in `for item in iter(queue.get, None)`."""
    return isinstance(node, ast.Call) and ast.unparse(node.func) == "iter" and len(node.args) == 2


def _given_a_requests_data(frame: FrameType) -> Iterator[bool]:
    """A number or a text among its arguments may be a row's key. On an object it is more likely a setting."""
    code = frame.f_code
    for name in (*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], *code.co_freevars):
        value = frame.f_locals.get(name)
        yield isinstance(value, _OF_A_REQUEST) or type(value) in (str, int)
        yield any(isinstance(each, _OF_A_REQUEST) for each in getattr(value, "__dict__", {}).values())
