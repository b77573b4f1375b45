"""Django's cache API on the overlay, with the further arguments that django-redis takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT

from cowscore_django.effects import locks
from cowscore_django.effects.cache.store import MISSING, REAL, CacheView

Version = int | None


@dataclass
class DjangoCommands:
    _store: CacheView

    def get(self, key: Any, default: Any = None, version: Version = None, **_: Any) -> Any:
        value = self._store.get(key, version)
        return default if value is MISSING else value

    def get_many(self, keys: Iterable[Any], version: Version = None, **_: Any) -> dict[Any, Any]:
        own = {key: self._store.look(key, version)[0] for key in keys}
        unknown = [key for key, value in own.items() if value is REAL]
        found = own | (self._store.ask("get_many", unknown, version=version) if unknown else {})
        return {key: value for key, value in found.items() if value is not REAL and value is not MISSING}

    def has_key(self, key: Any, version: Version = None, **_: Any) -> bool:
        return self._store.has(key, version)

    def set(self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: Version = None, **only: Any) -> Any:
        if only.get("nx"):
            return self.add(key, value, timeout, version)
        if only.get("xx") and not self.has_key(key, version):
            return False
        self._store.put(key, version, value, self._store.deadline(timeout))
        return True if self._django_redis else None

    def add(self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: Version = None, **_: Any) -> bool:
        """Hosts take a lock this way, and let go of it with `delete`."""
        store, name = self._store, self._store.lock_name(key, version)
        if locks.must_be_real(store.active, name):
            if store.look(key, version)[0] not in (REAL, MISSING):
                return False
            take = partial(store.ask, "add", key, value, locks.SECONDS, version=version)
            locks.take(store.active, name, take, partial(store.ask, "delete", key, version=version))
            store.put(key, version, value, store.deadline(timeout))
        elif not self._fill(key, value, timeout, version, is_marker=bool(store.active.rerun) or _is_flag(value)):
            return False
        locks.note_taken(store.active, name)
        return True

    def _fill(self, key: Any, value: Any, timeout: Any, version: Version, is_marker: bool = False) -> bool:
        """
        A number may start a counter, and a marker may say "this mail has gone out". Promotion adds those to the real
        cache, unless production has by then. Any other value is a copy of the session's data.
        """
        if self.has_key(key, version):
            return False
        store = self._store
        counter = store.counted(key, version, 0) if is_marker or type(value) is int else {}
        if counter:
            lifetime = store.real.default_timeout if timeout is DEFAULT_TIMEOUT else timeout
            counter |= {"start": value, "lifetime": lifetime, "marker": is_marker}
        store.put(key, version, value, store.deadline(timeout), **counter)
        return True

    def get_or_set(self, key: Any, default: Any, timeout: Any = DEFAULT_TIMEOUT, version: Version = None) -> Any:
        value = self._store.get(key, version)
        if value is MISSING:
            value = default() if callable(default) else default
            self._fill(key, value, timeout, version)
        return value

    def set_many(
        self, data: Mapping[Any, Any], timeout: Any = DEFAULT_TIMEOUT, version: Version = None, **_: Any
    ) -> Any:
        for key, value in data.items():
            self.set(key, value, timeout, version)
        return None if self._django_redis else []

    def touch(self, key: Any, timeout: Any = DEFAULT_TIMEOUT, version: Version = None, **_: Any) -> bool:
        if found := self.has_key(key, version):
            value = self._store.look(key, version)[0]
            counter = {} if value is REAL else self._store.counted(key, version, 0)
            self._store.put(key, version, value, self._store.deadline(timeout), **counter)
        return found

    def delete(self, key: Any, version: Version = None, **_: Any) -> bool:
        found = self.has_key(key, version)
        self._store.put(key, version, MISSING, None)  # even if absent: production may set it before the promotion
        return found

    def delete_many(self, keys: Iterable[Any], version: Version = None, **_: Any) -> int | None:
        deleted = sum(self.delete(key, version) for key in keys)
        return deleted if self._django_redis else None

    def clear(self) -> None:
        self._store.wipe(None, "clear the cache")

    def incr(self, key: Any, delta: int = 1, version: Version = None, ignore_key_check: bool = False, **_: Any) -> Any:
        if ignore_key_check:
            self._fill(key, 0, None, version)
        value = self._need(key, version) + delta
        counter = self._store.counted(key, version, delta)
        self._store.put(key, version, value, self._store.expires(key, version), **counter)
        return value

    def decr(self, key: Any, delta: int = 1, version: Version = None, **_: Any) -> Any:
        return self.incr(key, -delta, version)

    def incr_version(self, key: Any, delta: int = 1, version: Version = None, **_: Any) -> int:
        old: int = self._store.real.version if version is None else version
        self._store.put(key, old + delta, self._need(key, old), self._store.expires(key, old))
        self.delete(key, old)
        return old + delta

    def decr_version(self, key: Any, delta: int = 1, version: Version = None) -> int:
        return self.incr_version(key, -delta, version)

    def _need(self, key: Any, version: Version) -> Any:
        value = self._store.get(key, version)
        if value is MISSING:
            raise ValueError(f"Key '{key}' not found")
        return value

    @property
    def _django_redis(self) -> bool:
        """It answers some calls differently from Django's own backends."""
        return hasattr(self._store.real, "delete_pattern")


def _is_flag(value: Any) -> bool:
    return type(value) in (bool, int, str) and value in (1, "1", "true", "yes")
