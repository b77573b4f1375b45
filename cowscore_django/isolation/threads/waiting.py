"""What an operation has started, and the wait for it."""

import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any
from weakref import WeakValueDictionary

from cowscore_django.context import Active, within
from cowscore_django.hooks import Function
from cowscore_django.isolation.threads.workers import runs_for_ever, waits_for_work

_WAIT = 10.0
_DAEMON_WAIT = 2.0  # these often never end


@dataclass(frozen=True)
class _Work:
    done: Callable[[], bool]
    frame: Callable[[], FrameType | None] = lambda: None  # where it is now, if it has a stack of its own
    ident: int = 0
    daemon: bool = False


class Started(list[_Work]):
    """What the operation has yet to wait for."""

    def add(self, done: Callable[[], bool]) -> None:
        self.append(_Work(done))

    def add_thread(self, thread: threading.Thread) -> None:
        ident = thread.ident or 0
        self.append(_Work(lambda: not thread.is_alive(), lambda: _frame_of(ident), ident, thread.daemon))

    def add_greenlet(self, greenlet: Any) -> None:
        self.append(_Work(lambda: greenlet.dead, lambda: greenlet.gr_frame, id(greenlet)))


def _frame_of(ident: int) -> FrameType | None:
    if frame := sys._current_frames().get(ident):
        return frame
    return getattr(_greenlets.get(ident), "gr_frame", None)


_greenlets: "WeakValueDictionary[int, Any]" = WeakValueDictionary()  # under gevent, a thread is one of these


def joined(active: Active, function: Function) -> Function:
    def run(*args: Any, **kwargs: Any) -> Any:
        if greenlet := sys.modules.get("greenlet"):
            _greenlets[threading.get_ident()] = greenlet.getcurrent()
        with within(active):
            return function(*args, **kwargs)

    return run


def joined_once(active: Active, function: Function, due: Callable[[], bool] = lambda: True) -> Function:
    """As `joined`, and the operation waits for the call, provided that it is `due`."""
    called: list[bool] = []

    def run(*args: Any, **kwargs: Any) -> Any:
        try:
            return joined(active, function)(*args, **kwargs)
        finally:
            called.append(True)

    active.state(Started).add(lambda: bool(called) or not due())
    return run


def wait(active: Active, *, last_time: bool) -> None:
    """
    Wait for what the operation started. This is called after the view, and after its tasks.

    A thread that is still running after the last call can use neither the session nor the real database. The exception
    is a worker that the host starts on first use. Production needs it too, so it is freed from the session.
    """
    began, started, workers = time.monotonic(), active.state(Started), []
    while started:
        work, pause = started.pop(0), 0.0005
        deadline = began + (_DAEMON_WAIT if work.daemon else _WAIT)
        while not work.done():
            time.sleep(pause)
            pause = min(2 * pause, 0.01)
            late = time.monotonic() > deadline
            # A loop that wakes now and then has had its time to deal with what this operation left for it.
            if (frame := work.frame()) and (waits_for_work(frame) or (late and runs_for_ever(frame))):
                workers.append(work)
                break
            if late:
                break
    if last_time:
        active.freed.update(worker.ident for worker in workers)
    else:
        started += workers
