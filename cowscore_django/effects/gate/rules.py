"""Decide what becomes of something that is about to leave the process, and put it on record."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from cowscore_django.capture.callers import app_caller, module_of, stack
from cowscore_django.conf import config, is_session_server
from cowscore_django.context import Active, current, deliberate
from cowscore_django.effects.record import record, refuse_if_ended

logger = logging.getLogger("cowscore")

whole_process = False
# Logging passes. So does what a module does as it is imported, and Python's own look at the machine: production's
# first request would do the same.
_PASSING = ("logging", "importlib._bootstrap", "ctypes.util", "platform", "uuid")
_MOST_LISTED = 100  # for one operation
_claimed: ContextVar[bool] = ContextVar("cowscore_claimed", default=False)
_logged: set[str] = set()


class _Listed(set[str]):
    """The summaries that this operation has on record."""


@contextmanager
def claimed() -> Iterator[None]:
    """An adapter has judged what this block sends, so the gate lets it pass."""
    token = _claimed.set(True)
    try:
        yield
    finally:
        _claimed.reset(token)


def call_claimed(active: Active, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """For `hooks.divert`."""
    with claimed():
        return original(*args, **kwargs)


def is_claimed() -> bool:
    return _claimed.get()


def watching() -> bool:
    return current() is not None or (whole_process and not deliberate())


def _mode() -> str:
    if (active := current()) and active.rerun:  # it may run several times, and a preview leaves nothing behind
        return "block"
    return str(config().effects.get("unknown", "block" if is_session_server() else "record"))


def admit(kind: str, summary: str, entry: str, allows: Callable[[str], bool]) -> None:
    """
    Record the attempt, and raise if it is blocked.

    `allows` says whether an entry of EFFECTS["allow"] covers it. `entry` is one that would, for the message.
    """
    if any(allows(str(each)) for each in config().effects.get("allow", ())):
        return
    if any(module_of(frame) in _PASSING or module_of(frame) == "_frozen_importlib" for frame in stack()):
        return
    blocked, remedy = _mode() == "block", f'add "{entry}" to COWSCORE["EFFECTS"]["allow"]'
    if active := current():
        _record(active, kind, "blocked" if blocked else "sent", summary, remedy)
    elif summary not in _logged and len(_logged) < _MOST_LISTED:
        _logged.add(summary)
        verb = "blocked" if blocked else "let out"
        logger.warning("Outside any session, cowscore %s this: %s, at %s.", verb, summary, app_caller())
    if blocked:  # as an OSError, which hosts expect of sockets, programs and files
        raise PermissionError(f"cowscore blocks this in a session: {summary}. If it is harmless, {remedy}")


def _record(active: Active, kind: str, state: str, summary: str, remedy: str) -> None:
    refuse_if_ended(active, kind)
    active.blocked_calls += state == "blocked"
    listed = active.state(_Listed)
    if summary in listed or len(listed) >= _MOST_LISTED:
        return
    listed.add(summary)
    stop = ' To stop it, set "unknown" to "block" there.' if state == "sent" else ""
    record(active, kind, state, summary, caller=app_caller(), remedy=f"If it is harmless, {remedy}.{stop}")
