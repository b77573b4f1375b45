"""What a promotion does to the real cache."""

import pickle
import time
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


def claim_numbers(effects: Iterable[EffectDraft], is_used: Callable[[str], bool]) -> bool:
    """
    Count up, before a re-run commits, the real counters that gave it a number for its rows: an invoice's, say.

    False if production has drawn one of those numbers meanwhile. The re-run must then start again.
    """
    held = [(e, pickle.loads(e.payload)) for e in effects if (e.kind, e.state) == ("cache", HELD) and e.payload]
    counts = [(effect, entry, pickle.loads(entry["value"])) for effect, entry in held if entry.get("by")]
    used = {effect.key for effect, _, number in counts if is_used(str(number))}
    for effect, entry, number in (count for count in counts if count[0].key in used):
        with context.outside(), _real_cache(entry) as real:
            if real.get(entry["whole"], 0) + entry["by"] != number or _count(real, entry) != number:
                return False
        effect.state, effect.payload = RELEASED, None
    return True


def _count(real: Any, entry: dict[str, Any]) -> Any:
    if entry["by"] and entry.get("from_zero"):
        real.add(entry["whole"], 0, entry["expires"] and max(1, round(entry["expires"] - time.time())))
    with suppress(ValueError):  # the counter has expired
        return real.incr(entry["whole"], entry["by"])


@contextmanager
def _real_cache(entry: dict[str, Any]) -> Iterator[Any]:
    real: Any = caches.create_connection(entry["alias"])
    real.key_func = lambda key, prefix, version: key  # the key is already whole, and its tenant, if any, is in it
    try:
        yield real
    finally:
        real.close()
