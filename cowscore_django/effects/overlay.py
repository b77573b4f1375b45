"""What a session has kept aside, by key: this attempt's effects on top of the journal's."""

from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from threading import RLock
from typing import Any

from cowscore_django.context import Active, EffectDraft
from cowscore_django.database import execute, on_journal, queries
from cowscore_django.effects.record import HELD, refuse_if_ended

_SQL = queries(__file__)


@dataclass
class OverlayEntry:
    order: int  # a later write has a higher one
    small: bytes | None  # the payload, unless it is still to be read
    row: int | None = None  # in the journal
    draft: EffectDraft | None = None  # or in this attempt

    @property
    def payload(self) -> bytes:
        if self.small is None:
            [(self.small,)] = _read("payload", self.row)
        return self.small or b""


class Overlay:
    """A key is a shelf (one cache, one storage), a space, and a name on that shelf."""

    def __init__(self, active: Active, kind: str) -> None:
        self.active = active
        self.lock = RLock()  # for read-then-write steps: the operation's threads share this
        self._order = count()
        self._shelves: dict[str, dict[str, OverlayEntry]] = {}
        for key, row, small in _index(active, kind):
            shelf, _, name = key.partition(" ")
            self.shelf(shelf)[name] = OverlayEntry(next(self._order), small, row)

    @classmethod
    def of(cls, active: Active, kind: str) -> "Overlay":
        refuse_if_ended(active, kind)
        overlays = active.state(_Overlays)
        return overlays.get(kind) or overlays.setdefault(kind, cls(active, kind))

    def shelf(self, shelf: str) -> dict[str, OverlayEntry]:
        return self._shelves.setdefault(shelf, {})

    def put(self, shelf: str, name: str, payload: bytes, effect: EffectDraft) -> None:
        """Keep `payload` with an effect. Of one operation's writes to a cache key or file, only the last is listed."""
        with self.lock:
            earlier = self.shelf(shelf).get(name)
            if earlier and earlier.draft and earlier.draft is not effect:
                earlier.draft.key, earlier.draft.payload = "", None
                if effect.kind != "task":
                    _remove(self.active.draft.effects, earlier.draft)
            effect.key, effect.payload = f"{shelf} {name}", payload
            self.shelf(shelf)[name] = OverlayEntry(next(self._order), payload, draft=effect)


class _Overlays(dict[str, Overlay]):
    """By kind of effect."""


def held(active: Active, kind: str) -> list[bytes]:
    """The payloads of the session's held effects of one kind, oldest first, this attempt's included."""
    earlier = _journalled("held", active, kind)
    drafts = [*(active.rerun.effects if active.rerun else ()), *active.draft.effects]
    own = [effect.payload for effect in drafts if (effect.kind, effect.state) == (kind, HELD)]
    return [payload for payload in (*(row[0] for row in earlier), *own) if payload is not None]


def _index(active: Active, kind: str) -> list[tuple[Any, ...]]:
    """What earlier operations kept under a key, oldest first."""
    again = active.rerun.effects if active.rerun else ()
    return _journalled("index", active, kind) + [
        (e.key, None, e.payload) for e in again if e.kind == kind and e.key and e.payload
    ]


def _journalled(query: str, active: Active, kind: str) -> list[tuple[Any, ...]]:
    """The set-up's effects, and then the session's own. A re-run makes those again."""
    draft = active.draft
    found = _read(query, draft.setup_id, kind) if draft.setup_id else []
    return found + _read(query, draft.session_id, kind) if draft.number > 1 and not active.rerun else found


def digest(text: str) -> str:
    """Keys often hold a token, and need only be compared."""
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _remove(effects: list[EffectDraft], effect: EffectDraft) -> None:
    for index in reversed(range(len(effects))):
        if effects[index] is effect:
            del effects[index]
            return


def _read(query: str, *params: Any) -> list[tuple[Any, ...]]:
    # Not the ORM, which refuses to run where an async view calls `cache.get()` directly.
    return on_journal(lambda driver: execute(driver, _SQL[query], params).fetchall())
