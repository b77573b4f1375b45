"""Hold back what an operation aims outside the database.

Whatever is kept aside lives in the journal, so it moves between processes with its session, and an attempt that is
thrown away leaves nothing behind.
"""

from typing import TYPE_CHECKING
from uuid import UUID

from cowscore_django import context
from cowscore_django.effects import gate, registry
from cowscore_django.effects.record import HELD, RELEASED, SENT
from cowscore_django.effects.tasks.queue import drain
from cowscore_django.errors import BadRequest

if TYPE_CHECKING:
    from cowscore_django.models import Effect

__all__ = ["HELD", "RELEASED", "SENT", "conclude", "drain", "forget", "gate", "install", "obstacle", "release"]


def install() -> None:
    """Put the adapters' patches in place. A library that is not yet imported is patched when it is."""
    registry.adapters()


def conclude() -> None:
    """Called inside the operation, once its view, its tasks and its threads have ended."""
    for adapter in registry.adapters():
        adapter.after_view()


def release(effect: "Effect") -> None:
    """Let a held effect happen for real. It raises what the broker, mail server, cache or storage raises."""
    if effect.payload is None:
        raise BadRequest(f"Nothing was kept aside for “{effect}”, so it cannot be released.")
    adapter, payload = registry.for_payload(effect.kind, bytes(effect.payload))
    with context.outside():
        adapter.release(payload)


def obstacle(effect: "Effect") -> str | None:
    """Why a held effect cannot be released now: it would destroy something of production's, say."""
    if effect.payload is None:
        return None
    try:
        adapter, payload = registry.for_payload(effect.kind, bytes(effect.payload))
    except BadRequest as error:
        return str(error)
    with context.outside():
        return adapter.obstacle(payload)


def forget(session_id: UUID) -> None:
    """Remove what the session kept aside, except what a promotion has yet to release. The record of it stays."""
    from cowscore_django.models import Effect, Release

    with context.outside():
        kept = Effect.objects.filter(session_id=session_id, payload__isnull=False)
        kept.exclude(pk__in=Release.objects.values("effect")).update(key="", payload=None)
