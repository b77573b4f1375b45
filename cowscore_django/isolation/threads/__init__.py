"""Work that an operation hands to a thread, a pool or a greenlet stays in the operation, which waits for it."""

import _thread
import threading
from concurrent import futures
from multiprocessing.pool import Pool, ThreadPool
from multiprocessing.process import BaseProcess
from typing import Any

from cowscore_django.context import Active, outside
from cowscore_django.errors import Unsupported
from cowscore_django.hooks import Function, call_outside, divert, on_import
from cowscore_django.isolation.threads import greenlets
from cowscore_django.isolation.threads.waiting import Started, joined, joined_once, wait

__all__ = ["install", "wait"]


def install() -> None:
    divert(threading.Thread, "start", _start_thread)
    divert(_thread, "start_new_thread", _start_bare_thread)
    divert(futures.ThreadPoolExecutor, "submit", _submit)
    divert(futures.Future, "add_done_callback", _add_callback)
    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):
        divert(Pool, name, _hand_to_pool)
    divert(ThreadPool, "__init__", call_outside)  # its workers may serve production too
    divert(BaseProcess, "start", _refuse_process)
    divert(futures.ProcessPoolExecutor, "submit", _refuse_process)
    on_import("gevent", greenlets.install)


def _start_thread(active: Active, start: Function, thread: threading.Thread, /) -> None:
    thread.run = joined(active, thread.run)  # type: ignore[method-assign]
    with outside():  # under gevent this starts a greenlet, which must not join a second time
        start(thread)
    active.state(Started).add_thread(thread)


def _start_bare_thread(active: Active, start: Function, function: Function, /, *args: Any) -> Any:
    with outside():
        return start(joined_once(active, function), *args)


def _submit(active: Active, submit: Function, executor: Any, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    with outside():  # a worker thread that this starts will serve production too
        future = submit(executor, joined(active, function), *args, **kwargs)
    active.state(Started).add(future.done)
    return future


def _add_callback(active: Active, add: Function, future: "futures.Future[Any]", /, fn: Function) -> None:
    """A future counts as done before its callbacks have run. One that never ends is not waited for here."""
    add(future, joined_once(active, fn, due=future.done))


def _hand_to_pool(active: Active, send: Function, pool: Pool, /, func: Function, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(pool, ThreadPool):
        _refuse_process(active)
    # `callback` and `error_callback` come last, by position or by name, and run on a thread of the pool's own.
    first = {"apply_async": 2, "_map_async": 3}.get(send.__name__, len(args))
    args = (*args[:first], *(each and joined(active, each) for each in args[first:]))
    kwargs |= {name: joined(active, each) for name, each in kwargs.items() if name.endswith("callback") and each}
    result = send(pool, joined(active, func), *args, **kwargs)
    if hasattr(result, "ready"):
        active.state(Started).add(result.ready)
    return result


def _refuse_process(active: Active, *args: Any, **kwargs: Any) -> None:
    why = "Another Python process would work on the real data, so a session cannot hand work to one."
    raise active.refuse(Unsupported(why))
