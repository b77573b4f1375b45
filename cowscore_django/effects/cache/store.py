"""One cache as a session sees it."""

import pickle
import re
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from django.conf import settings
from django.core.cache.backends.base import DEFAULT_TIMEOUT

from cowscore_django import context
from cowscore_django.context import Active
from cowscore_django.effects import locks
from cowscore_django.effects.overlay import Overlay, digest
from cowscore_django.effects.record import HELD, PICKLE, class_path, private_writes, record, writes_are_private

ALIAS = "_cowscore_alias"
MISSING: Any = object()
REAL: Any = object()  # the session has no value of its own: ask the real cache

# These hold state of their own, not copies of the database. Deleting them on promotion would log someone out or reset
# a rate limit, so they are never released, and their keys, which hold credentials, are not stored.
_RATE_LIMITS = re.compile(r"rl:|allauth:rl:")
_PRIVATE_KEYS = re.compile(rf"django\.contrib\.sessions\.cache(?!d_db)|{_RATE_LIMITS.pattern}")


def privately(active: Active, write: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with private_writes():
        return write(*args, **kwargs)


class CacheView:
    def __init__(self, active: Active, real: Any) -> None:
        self.active, self.real = active, real
        self.overlay = Overlay.of(active, "cache")
        self.alias: str | None = getattr(real, ALIAS, None)
        location = settings.CACHES.get(self.alias or "", {}).get("LOCATION", "")
        self.space = digest(f"{class_path(real)} {location}")  # two aliases can share one store

    def ask(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        """Read from the real cache."""
        with context.outside():
            return getattr(self.real, method)(*args, **kwargs)

    def look(self, key: Any, version: int | None) -> tuple[Any, Any]:
        """The session's own value and expiry time. Either may be REAL, and the value may be MISSING."""
        whole = self.whole(key, version)
        kept = self.overlay.shelf(self.space).get(digest(whole))
        for wipe in self.overlay.shelf(f"{self.space}-wipes").values():
            if (not kept or wipe.order > kept.order) and matches(whole, pickle.loads(wipe.payload)["pattern"]):
                return MISSING, None
        if not kept:
            return REAL, REAL
        entry = pickle.loads(kept.payload)
        if entry["action"] == "delete" or (entry["expires"] is not None and entry["expires"] <= time.time()):
            return MISSING, None
        return (pickle.loads(entry["value"]) if entry["value"] else REAL), entry["expires"]

    def get(self, key: Any, version: int | None) -> Any:
        value, _ = self.look(key, version)
        return self.ask("get", key, MISSING, version=version) if value is REAL else value

    def has(self, key: Any, version: int | None) -> bool:
        value, _ = self.look(key, version)
        return bool(self.ask("has_key", key, version=version)) if value is REAL else value is not MISSING

    def expires(self, key: Any, version: int | None) -> float | None:
        own: float | None = self.look(key, version)[1]
        if own is not REAL:
            return own
        if not hasattr(self.real, "pttl"):  # Django's backends do not tell
            return self.deadline(DEFAULT_TIMEOUT)
        left = self.ask("pttl", key, version=version)
        return time.time() + left / 1000 if left else None

    def deadline(self, timeout: Any) -> float | None:
        timeout = self.real.default_timeout if timeout is DEFAULT_TIMEOUT else timeout
        return None if timeout is None else time.time() + float(timeout)

    def counted(self, key: Any, version: int | None, by: int) -> dict[str, Any]:
        """
        For `put`, after counting up `by`: what promotion must add to production's counter. Empty if the session has
        replaced or deleted the value, since it is then no longer production's.
        """
        whole = self.whole(key, version)
        kept = self.overlay.shelf(self.space).get(digest(whole))
        if not kept or self.look(key, version)[0] is MISSING:
            return {"by": by} if self.look(key, version)[0] is REAL else {}
        entry = pickle.loads(kept.payload)
        if "by" not in entry:
            return {}
        # An operation's last write to a key stands for its earlier ones.
        return {name: entry[name] for name in ("start", "lifetime") if name in entry} | {
            "by": by + (entry["by"] if kept.draft else 0)
        }

    def put(self, key: Any, version: int | None, value: Any, expires: float | None, **counter: Any) -> None:
        """Putting MISSING deletes; putting REAL changes only the expiry time."""
        if self.active.rerun and _RATE_LIMITS.match(str(key)):
            return  # the requests come faster now than the agent sent them
        whole, action = self.whole(key, version), "delete" if value is MISSING else "set"
        entry: dict[str, Any] = {"action": action, "expires": expires, **counter}
        entry["value"] = None if value is MISSING or value is REAL else pickle.dumps(value, PICKLE)
        if writes_are_private() or _PRIVATE_KEYS.match(str(key)):
            self._keep(self.space, whole, entry, "private", f"{action} a rate limit or a login")
        elif value is MISSING and locks.let_go(self.active, self.lock_name(key, version)):
            self._keep(self.space, whole, entry, "private", f"unlock {key}")  # a real delete would free another's lock
        else:
            entry |= {"key": str(key), "whole": whole}
            self._keep(self.space, whole, entry, HELD, f"{'count' if counter.get('by') else action} {key}")

    def wipe(self, pattern: str | None, summary: str) -> None:
        """Hide every whole key that matches; with None, all."""
        self._keep(f"{self.space}-wipes", str(pattern), {"action": "delete", "pattern": pattern}, HELD, summary)

    def own_keys(self, pattern: str) -> Iterator[str]:
        for kept in self.overlay.shelf(self.space).values():
            entry = pickle.loads(kept.payload)
            if "whole" in entry and matches(entry["whole"], pattern):
                yield entry["key"]

    def whole(self, key: Any, version: int | None) -> str:
        return str(self.real.make_key(key, version=version))

    def lock_name(self, key: Any, version: int | None) -> str:
        return digest(f"{self.space} {self.whole(key, version)}")

    def _keep(self, shelf: str, name: str, entry: dict[str, Any], state: str, summary: str) -> None:
        payload = pickle.dumps(entry | {"alias": self.alias}, PICKLE)
        state = state if self.alias else "private"  # a cache that is not in CACHES cannot be found again
        effect = record(self.active, "cache", state, summary, cache=self.alias, action=entry["action"])
        self.overlay.put(shelf, digest(name), payload, effect)


def matches(whole: str, pattern: str | None) -> bool:
    """Redis's glob differs from Python's in how it negates and escapes."""
    return pattern is None or fnmatchcase(whole, re.sub(r"\\(.)", r"[\1]", pattern.replace("[^", "[!")))
