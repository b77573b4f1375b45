"""Write an effect into the operation in progress."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from hashlib import sha256
from itertools import islice
from typing import Any, cast

from cowscore_django.context import Active, EffectDraft
from cowscore_django.errors import Unsupported
from cowscore_django.redaction import Masker

HELD = "held"  # the one state that awaits release
RELEASED = "released"
SENT = "sent"  # it reached the real world, and cannot be taken back
PICKLE = 5  # a fixed protocol: another process, on another Python, may read the payload

_LONGEST_TEXT = 4000
_MOST_ITEMS = 100
_LONGEST_COMPARED = 2**20
_HELD_SCALE = 50  # what is held may be this much longer, since a reviewer approves it by what is shown
_private: ContextVar[bool] = ContextVar("cowscore_private_writes", default=False)


def record(active: Active, kind: str, state: str, summary: str, /, **detail: Any) -> EffectDraft:
    refuse_if_ended(active, kind)
    masker = active.draft.masker
    if active.origin:
        detail["origin"] = active.origin
    shown = _brief(masker.data(detail), masker, _HELD_SCALE if state == HELD else 1)
    effect = EffectDraft(kind, state, masker.value(summary)[:_LONGEST_TEXT], shown)
    active.draft.effects.append(effect)
    return effect


@contextmanager
def private_writes(private: bool = True) -> Iterator[None]:
    """What this block writes to a cache or to Redis is the session's own bookkeeping, which promotion leaves out."""
    token = _private.set(private)
    try:
        yield
    finally:
        _private.reset(token)


def writes_are_private() -> bool:
    return _private.get()


def refuse_if_ended(active: Active, kind: str) -> None:
    if active.ended:
        raise Unsupported(
            f"A thread outlived the operation that started it, so its {kind} effect was refused. "
            "Wait for the thread in the view, or use a background task."
        )


def brief(active: Active, text: str) -> str:
    """Free text, masked and short enough to show."""
    return cast(str, _brief(text, active.draft.masker))


def _brief(value: Any, masker: Masker, scale: int = 1) -> Any:
    longest, most = scale * _LONGEST_TEXT, scale * _MOST_ITEMS
    if isinstance(value, str):
        # Mask beyond the cut, so that it cannot leave the first half of a secret.
        text = masker.prose(value[: longest + _LONGEST_TEXT])
        return text if len(text) <= longest else text[:longest] + "…"
    if isinstance(value, Mapping):
        return {name: _brief(item, masker, scale) for name, item in islice(value.items(), most)}
    if isinstance(value, list):
        return [_brief(item, masker, scale) for item in value[:most]] + ["…"] * (len(value) > most)
    return value


def class_path(instance: object) -> str:
    return f"{type(instance).__module__}.{type(instance).__qualname__}"


def text_or_hash(data: bytes | str | None) -> str | None:
    """For `Adapter.content`. Text can be compared word by word, so that a time in it is no difference."""
    if isinstance(data, bytes) and len(data) <= _LONGEST_COMPARED:
        with suppress(UnicodeDecodeError):
            return data.decode()
    return sha256(data).hexdigest() if isinstance(data, bytes) else data
