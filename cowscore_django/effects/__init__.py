"""Hold back what an operation aims outside the database.

Whatever is kept aside lives in the journal, so it moves between processes with its session, and an attempt that is
thrown away leaves nothing behind.
"""

from typing import TYPE_CHECKING
from uuid import UUID

from cowscore_django import context
from cowscore_django.effects import cache, email, files, http, tasks
from cowscore_django.effects.files.view import take_back_copies
from cowscore_django.effects.record import HELD, RELEASED
from cowscore_django.effects.tasks.queue import drain
from cowscore_django.errors import BadRequest

if TYPE_CHECKING:
    from cowscore_django.models import Effect

__all__ = ["HELD", "RELEASED", "forget", "install", "obstacle", "release", "run_pending"]

_RELEASE = {"task": tasks.release, "email": email.release, "cache": cache.release, "file": files.release}


def install() -> None:
    """Put the hooks in place. A library that is not yet imported is hooked when it is."""
    for kind in (tasks, email, cache, files, http):
        kind.install()


def run_pending(active: context.Active) -> None:
    """Run the background tasks that the operation started. Called after the view, still inside the session."""
    drain(active)
    take_back_copies(active)


def release(effect: "Effect") -> None:
    """Let a held effect happen for real. It raises what the broker, mail server, cache or storage raises."""
    if effect.kind not in _RELEASE or effect.payload is None:
        raise BadRequest(f"Nothing was kept aside for “{effect}”, so it cannot be released.")
    with context.outside():
        _RELEASE[effect.kind](bytes(effect.payload))


def obstacle(effect: "Effect") -> str | None:
    """Why releasing a held effect now would destroy something of production's, if it would."""
    if effect.kind != "file" or effect.payload is None:
        return None
    with context.outside():
        return files.obstacle(bytes(effect.payload))


def forget(session_id: UUID) -> None:
    """Remove what the session kept aside, except what a promotion has yet to release. The record of it stays."""
    from cowscore_django.models import Effect, Release

    with context.outside():
        kept = Effect.objects.filter(session_id=session_id, payload__isnull=False)
        kept.exclude(pk__in=Release.objects.values("effect")).update(key="", payload=None)
