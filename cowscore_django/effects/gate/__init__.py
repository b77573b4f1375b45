"""
The gate sees what no adapter claimed: a socket, a program, a second database connection, a file. It records it or
blocks it. It is best effort: a client written in C goes past it.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from cowscore_django.effects.gate import databases, files, programs, rules, sockets
from cowscore_django.effects.gate.rules import call_claimed, claimed

__all__ = ["arm", "call_claimed", "claimed", "cover_whole_process"]

_HANDLERS: dict[str, Callable[..., None]] = files.EVENTS | programs.EVENTS | sockets.EVENTS


@cache
def arm() -> None:
    """Called for a process's first operation, since an audit hook cannot be removed. Forwarding needs none."""
    files.temporary_folder()
    sys.addaudithook(_audit)
    sockets.install()
    databases.install()


def cover_whole_process() -> None:
    """On a session server, once the host has loaded: code that has lost its session meets the gate too."""
    arm()
    rules.whole_process = True


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS:
        _HANDLERS[event](*arguments)
