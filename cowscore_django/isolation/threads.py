"""Work that an operation hands to a thread or an executor stays in the operation, which waits for it."""

import sys
import threading
import time
from collections.abc import Callable
from concurrent import futures
from functools import wraps
from multiprocessing.pool import Pool, ThreadPool
from multiprocessing.process import BaseProcess
from queue import LifoQueue
from typing import Any

from cowscore_django.context import Active, current, outside, within
from cowscore_django.errors import Unsupported

_WAIT = 10.0
_DAEMON_WAIT = 2.0  # these often never end


def install() -> None:
    start = threading.Thread.start
    submit: Callable[..., futures.Future[Any]] = futures.ThreadPoolExecutor.submit

    @wraps(start)
    def start_thread(self: threading.Thread) -> None:
        if active := current():
            self.run = _joined(active, self.run)  # type: ignore[method-assign]
            start(self)
            _started(active).append(self)
        else:
            start(self)

    @wraps(submit)
    def submit_call(self: futures.ThreadPoolExecutor, fn: Any, /, *args: Any, **kwargs: Any) -> "futures.Future[Any]":
        active = current()
        if active is None:
            return submit(self, fn, *args, **kwargs)
        with outside():  # a worker that this starts will serve production too
            future = submit(self, _joined(active, fn), *args, **kwargs)
        _started(active).append(future)
        return future

    threading.Thread.start = start_thread  # type: ignore[method-assign]
    futures.ThreadPoolExecutor.submit = submit_call  # type: ignore[method-assign,assignment]
    _hook_pools()
    _refuse(BaseProcess, "start")
    _refuse(futures.ProcessPoolExecutor, "submit")


def _hook_pools() -> None:
    def hook(original: Any) -> Any:
        @wraps(original)
        def hand_over(self: Pool, func: Any, *args: Any, **kwargs: Any) -> Any:
            if active := current():
                if not isinstance(self, ThreadPool):
                    raise _no_processes(active)
                func = _joined(active, func)
            return original(self, func, *args, **kwargs)

        return hand_over

    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):
        setattr(Pool, name, hook(getattr(Pool, name)))
    ThreadPool.__init__ = outside()(ThreadPool.__init__)  # type: ignore[method-assign]


def _refuse(owner: type, name: str) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def refusing(*args: Any, **kwargs: Any) -> Any:
        if active := current():
            raise _no_processes(active)
        return original(*args, **kwargs)

    setattr(owner, name, refusing)


def _no_processes(active: Active) -> Unsupported:
    refusal = Unsupported("Another Python process would work on the real data, so a session cannot hand work to one.")
    active.scratch["refusal"] = refusal
    return refusal


def _joined(active: Active, function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        with within(active):
            return function(*args, **kwargs)

    return run


def _started(active: Active) -> "list[threading.Thread | futures.Future[Any]]":
    return active.scratch.setdefault("threads", [])  # type: ignore[no-any-return]


def wait(active: Active, *, last_time: bool) -> None:
    """
    What is still running after the last time is refused both the session and the real database. A thread that
    waits on an empty queue is different: it is a worker that the host starts on first use, and production needs it too.
    """
    began, started, workers = time.monotonic(), _started(active), []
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
    frame = sys._current_frames().get(thread.ident or 0)
    caller = frame and frame.f_back
    if not (frame and caller and (frame.f_code.co_name, caller.f_code.co_name) == ("wait", "get")):
        return False
    queue = caller.f_locals.get("self")
    return not isinstance(queue, LifoQueue) and not getattr(queue, "queue", True)  # a LifoQueue is a connection pool
