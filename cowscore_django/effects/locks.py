"""
The host's locks in a cache or in Redis. A session's are private, since nobody sees its work.

A promotion that runs requests again takes them for real, and keeps them until its transaction has ended. The host lets
go sooner, because it believes that it has committed. Whoever took the lock next would then miss the promotion's rows.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from cowscore_django import context
from cowscore_django.context import Active, Rerun

logger = logging.getLogger("cowscore")

SECONDS = 30  # a real lock's life, in case the promotion's process is killed
_WAIT = 0.15
_POLL = 0.005


@dataclass
class AddedKeys:
    """A key that an operation adds to a cache and deletes again is a lock. Only the delete shows that."""

    added: set[str] = field(default_factory=set)
    locks: set[str] = field(default_factory=set)  # in a re-run, those of the recorded operation too


def note_taken(active: Active, name: str) -> None:
    active.state(AddedKeys).added.add(name)


def let_go(active: Active, name: str) -> bool:
    """The host deletes a key. Returns whether that lets go of a lock."""
    keys = active.state(AddedKeys)
    if name in keys.added:
        keys.locks.add(name)
    return name in keys.added


def are_real(active: Active) -> bool:
    return bool(active.rerun and active.rerun.commits)


def must_be_real(active: Active, name: str) -> bool:
    return are_real(active) and name in active.state(AddedKeys).locks


def take(active: Active, name: str, acquire: Callable[[], object], release: Callable[[], object]) -> None:
    """`acquire` must not wait. If production keeps the lock, the promotion gives way and starts again."""
    assert active.rerun
    deadline = time.monotonic() + _WAIT
    while name not in active.rerun.locks:
        with context.outside():
            taken = acquire()
        if taken:
            active.rerun.locks[name] = release
        elif time.monotonic() > deadline:
            active.database.give_way()
        else:
            time.sleep(_POLL)


def release_all(rerun: Rerun) -> None:
    while rerun.locks:
        try:
            with context.outside():
                rerun.locks.popitem()[1]()
        except Exception as error:  # it has expired, or soon will
            logger.warning("A promotion could not let go of a lock: %s", type(error).__name__)
