"""What a promotion does to the real cache."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.core.cache import caches

from cowscore_django import context
from cowscore_django.context import EffectDraft
from cowscore_django.effects.record import HELD, RELEASED


def release(payload: bytes) -> None:
    """Delete what the session wrote, so that production computes it afresh. A counter is counted up instead."""
    entry = pickle.loads(payload)
    with _real_cache(entry) as real:
        if "by" in entry:
            _count(real, entry)
        elif "pattern" not in entry:
            real.delete(entry["whole"])
        elif entry["pattern"] is None:
            real.clear()
        else:
            real.delete_pattern(entry["pattern"])


def drawn_numbers(effects: Iterable[EffectDraft], is_used: Callable[[str], bool]) -> list[EffectDraft]:
    """A re-run's counts on the counters that gave it a number for its rows: an invoice's, say."""
    held = [(e, pickle.loads(e.payload)) for e in effects if (e.kind, e.state) == ("cache", HELD) and e.payload]
    counts = [(effect, pickle.loads(entry["value"])) for effect, entry in held if entry.get("by")]
    used = {effect.key for effect, number in counts if is_used(str(number))}
    return [effect for effect, _ in counts if effect.key in used]


def claim(counts: Iterable[EffectDraft]) -> bool:
    """Count up the real counters before the commit. False if production has drawn one of those numbers meanwhile."""
    for effect in counts:
        entry = pickle.loads(effect.payload or b"")
        number = pickle.loads(entry["value"])
        with context.outside(), _real_cache(entry) as real:
            if real.get(entry["whole"], entry.get("start", 0)) + entry["by"] != number or _count(real, entry) != number:
                return False
        effect.state, effect.payload = RELEASED, None
    return True


def _count(real: Any, entry: dict[str, Any]) -> Any:
    if "start" in entry and (entry["by"] or entry.get("marker")):
        real.add(entry["whole"], entry["start"], entry["lifetime"])
    with suppress(ValueError):  # the counter has expired
        return real.incr(entry["whole"], entry["by"]) if entry["by"] else None


@contextmanager
def _real_cache(entry: dict[str, Any]) -> Iterator[Any]:
    real: Any = caches.create_connection(entry["alias"])
    real.key_func = lambda key, prefix, version: key  # the key is already whole, and its tenant, if any, is in it
    try:
        yield real
    finally:
        real.close()
