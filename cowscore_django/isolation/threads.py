"""Work that an operation hands to a thread or an executor stays in the operation, which waits for it."""

import sys
import threading
import time
from collections.abc import Callable
from concurrent import futures
from multiprocessing.pool import Pool, ThreadPool
from multiprocessing.process import BaseProcess
from queue import LifoQueue
from typing import Any

from cowscore_django.context import Active, outside, within
from cowscore_django.errors import Unsupported
from cowscore_django.hooks import Function, call_outside, divert

_WAIT = 10.0
_DAEMON_WAIT = 2.0  # these often never end


class _Started(list["threading.Thread | futures.Future[Any]"]):
    """What the operation has yet to wait for."""


def install() -> None:
    divert(threading.Thread, "start", _start_thread)
    divert(futures.ThreadPoolExecutor, "submit", _submit)
    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):
        divert(Pool, name, _hand_to_pool)
    divert(ThreadPool, "__init__", call_outside)  # its workers may serve production too
    divert(BaseProcess, "start", _refuse_process)
    divert(futures.ProcessPoolExecutor, "submit", _refuse_process)


def _start_thread(active: Active, start: Function, thread: threading.Thread, /) -> None:
    thread.run = _joined(active, thread.run)  # type: ignore[method-assign]
    start(thread)
    active.state(_Started).append(thread)


def _submit(active: Active, submit: Function, executor: Any, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    with outside():  # a worker thread that this starts will serve production too
        future = submit(executor, _joined(active, function), *args, **kwargs)
    active.state(_Started).append(future)
    return future


def _hand_to_pool(active: Active, send: Function, pool: Pool, /, func: Function, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(pool, ThreadPool):
        _refuse_process(active)
    return send(pool, _joined(active, func), *args, **kwargs)


def _refuse_process(active: Active, *args: Any, **kwargs: Any) -> None:
    why = "Another Python process would work on the real data, so a session cannot hand work to one."
    raise active.refuse(Unsupported(why))


def _joined(active: Active, function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        with within(active):
            return function(*args, **kwargs)

    return run


def wait(active: Active, *, last_time: bool) -> None:
    """
    Wait for the threads and futures that the operation started. This is called after the view, and after its tasks.

    A thread that is still running after the last call can use neither the session nor the real database. The exception
    is one that waits on an empty queue: that is a worker which the host starts on first use. Production needs it too,
    so it is freed from the session.
    """
    began, started, workers = time.monotonic(), active.state(_Started), []
    while started:
        work = started.pop(0)
        limit = _DAEMON_WAIT if getattr(work, "daemon", False) else _WAIT
        if isinstance(work, futures.Future):
            futures.wait([work], max(0, began + limit - time.monotonic()))
            continue
        while work.is_alive() and time.monotonic() < began + limit:
            work.join(0.01)
            if _waits_for_work(work):
                workers.append(work)
                break
    if last_time:
        active.freed.update(worker.ident or 0 for worker in workers)
    else:
        started += workers


def _waits_for_work(thread: threading.Thread) -> bool:
    """Whether the thread is blocked in `Queue.get()` on an empty queue, judging by its stack."""
    frame = sys._current_frames().get(thread.ident or 0)
    caller = frame and frame.f_back
    if not (frame and caller and (frame.f_code.co_name, caller.f_code.co_name) == ("wait", "get")):
        return False
    queue = caller.f_locals.get("self")
    return not isinstance(queue, LifoQueue) and not getattr(queue, "queue", True)  # a LifoQueue is a connection pool
