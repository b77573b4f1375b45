"""What django-redis adds, on the overlay: patterns, expiry, locks, sets and hashes."""

import glob
import random
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT

from cowscore_django.effects import locks
from cowscore_django.effects.cache.basic import DjangoCommands, Version
from cowscore_django.effects.cache.store import MISSING, REAL, CacheView, matches


@dataclass
class Redis:
    _store: CacheView

    def keys(self, search: str, version: Version = None, **_: Any) -> list[str]:
        found = {*self._store.ask("keys", search, version=version), *self._store.own_keys(self._whole(search, version))}
        return sorted(key for key in found if self._store.look(key, version)[0] is not MISSING)

    def iter_keys(self, search: str, itersize: Any = None, version: Version = None, **_: Any) -> Iterator[str]:
        return iter(self.keys(search, version))

    def delete_pattern(self, pattern: str, version: Version = None, prefix: str | None = None, **_: Any) -> int:
        count = len(self.keys(pattern, version)) if prefix is None else 0
        self._store.wipe(self._whole(pattern, version, prefix), f"delete keys like {pattern}")
        return count

    def _whole(self, pattern: str, version: Version, prefix: str | None = None) -> str:
        real = self._store.real
        prefix = real.key_prefix if prefix is None else prefix
        return str(real.key_func(pattern, glob.escape(prefix), real.version if version is None else version))

    def pttl(self, key: Any, version: Version = None, **_: Any) -> int | None:
        if not self._store.has(key, version):
            return 0
        expires = self._store.expires(key, version)
        return None if expires is None else round((expires - time.time()) * 1000)

    def ttl(self, key: Any, version: Version = None, **_: Any) -> int | None:
        left = self.pttl(key, version)
        return left and round(left / 1000)

    def persist(self, key: Any, version: Version = None, **_: Any) -> bool:
        return bool(self.pttl(key, version)) and DjangoCommands(self._store).touch(key, None, version)

    def expire(self, key: Any, timeout: Any, version: Version = None, **_: Any) -> bool:
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        return DjangoCommands(self._store).touch(key, seconds, version)

    def pexpire(self, key: Any, timeout: Any, version: Version = None, **_: Any) -> bool:
        in_milliseconds = timeout is not DEFAULT_TIMEOUT and not isinstance(timeout, timedelta)
        return self.expire(key, timeout / 1000 if in_milliseconds else timeout, version)

    def expire_at(self, key: Any, when: Any, version: Version = None, **_: Any) -> bool:
        return self.expire(key, (when.timestamp() if isinstance(when, datetime) else when) - time.time(), version)

    def pexpire_at(self, key: Any, when: Any, version: Version = None, **_: Any) -> bool:
        return self.expire_at(key, when if isinstance(when, datetime) else when / 1000, version)

    def lock(self, key: Any, version: Version = None, *args: Any, blocking: bool = True, **_: Any) -> "Lock":
        return Lock(self._store, key, version, blocking)

    def smembers(self, key: Any, version: Version = None, **_: Any) -> set[Any]:
        return set(collection(self._store, key, version, "smembers"))

    def sadd(self, key: Any, *values: Any, version: Version = None, **_: Any) -> int:
        members = self.smembers(key, version)
        return keep(self._store, key, version, members | {*values}) - len(members)

    def srem(self, key: Any, *values: Any, version: Version = None, **_: Any) -> int:
        members = self.smembers(key, version)
        return len(members) - keep(self._store, key, version, members - {*values})

    def scard(self, key: Any, version: Version = None, **_: Any) -> int:
        return len(self.smembers(key, version))

    def sismember(self, key: Any, member: Any, version: Version = None, **_: Any) -> bool:
        return member in self.smembers(key, version)

    def smismember(self, key: Any, *members: Any, version: Version = None, **_: Any) -> list[bool]:
        return [self.sismember(key, member, version) for member in members]

    def smove(self, source: Any, destination: Any, member: Any, version: Version = None, **_: Any) -> bool:
        if moved := bool(self.srem(source, member, version=version)):
            self.sadd(destination, member, version=version)
        return moved

    def srandmember(self, key: Any, count: int | None = None, version: Version = None, **_: Any) -> Any:
        members = list(self.smembers(key, version))
        if count is None:
            return random.choice(members) if members else None
        if count < 0 and members:
            return random.choices(members, k=-count)
        return random.sample(members, min(abs(count), len(members)))

    def spop(self, key: Any, count: int | None = None, version: Version = None, **_: Any) -> Any:
        chosen = self.srandmember(key, 1 if count is None else count, version)
        self.srem(key, *chosen, version=version)
        return next(iter(chosen), None) if count is None else set(chosen)

    def sscan(self, key: Any, match: Any = None, count: Any = 10, version: Version = None, **_: Any) -> set[Any]:
        return {member for member in self.smembers(key, version) if matches(str(member), match or None)}

    def sscan_iter(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        return iter(self.sscan(*args, **kwargs))

    def sdiff(self, *keys: Any, version: Version = None, **_: Any) -> set[Any]:
        return set.difference(*(self.smembers(key, version) for key in keys))

    def sinter(self, *keys: Any, version: Version = None, **_: Any) -> set[Any]:
        return set.intersection(*(self.smembers(key, version) for key in keys))

    def sunion(self, *keys: Any, version: Version = None, **_: Any) -> set[Any]:
        return set().union(*(self.smembers(key, version) for key in keys))

    def sdiffstore(self, dest: Any, *keys: Any, version_dest: Version = None, version_keys: Version = None) -> int:
        return self._replace(dest, version_dest, self.sdiff(*keys, version=version_keys))

    def sinterstore(self, dest: Any, *keys: Any, version: Version = None, **_: Any) -> int:
        return self._replace(dest, version, self.sinter(*keys, version=version))

    def sunionstore(self, destination: Any, *keys: Any, version: Version = None, **_: Any) -> int:
        return self._replace(destination, version, self.sunion(*keys, version=version))

    def _replace(self, key: Any, version: Version, members: set[Any]) -> int:
        self._store.put(key, version, members or MISSING, None)
        return len(members)

    # django-redis has no way to read a hash's values, so its fields are all that is kept.
    def hkeys(self, key: Any, version: Version = None, **_: Any) -> list[str]:
        return list(collection(self._store, key, version, "hkeys"))

    def hset(
        self, key: Any, field: Any = None, value: Any = None, mapping: Any = None, version: Version = None, **_: Any
    ) -> int:
        fields = self.hkeys(key, version)
        added = [*([] if field is None else [field]), *(mapping if isinstance(mapping, Mapping) else ())]
        return keep(self._store, key, version, list(dict.fromkeys([*fields, *map(str, added)]))) - len(fields)

    def hdel(self, key: Any, field: Any, version: Version = None, **_: Any) -> int:
        fields = self.hkeys(key, version)
        return len(fields) - keep(self._store, key, version, [each for each in fields if each != str(field)])

    def hlen(self, key: Any, version: Version = None, **_: Any) -> int:
        return len(self.hkeys(key, version))

    def hexists(self, key: Any, field: Any, version: Version = None, **_: Any) -> bool:
        return str(field) in self.hkeys(key, version)


def collection(store: CacheView, key: Any, version: Version, read: str, *args: Any, **kwargs: Any) -> Any:
    value = store.look(key, version)[0]
    if value is REAL:
        return store.ask(read, key, *args, **kwargs, **({} if version is None else {"version": version}))
    return () if value is MISSING else value


def keep(store: CacheView, key: Any, version: Version, members: Any) -> int:
    """As in Redis, an empty collection is no key at all."""
    store.put(key, version, members or MISSING, store.expires(key, version))
    return len(members)


class _LockOwners(dict[str, "Lock"]):
    """The locks that this operation holds, by name."""


class Lock:
    """
    Production cannot see the session's work, so it is never kept waiting. A lock lasts one operation at most.

    A promotion's work does become real, so it also takes the real lock.
    """

    def __init__(self, store: CacheView, key: Any, version: Version, blocking: bool) -> None:
        self._store, self._key, self._version, self.blocking = store, key, version, blocking
        self._owners = store.active.state(_LockOwners)
        self.name = store.whole(key, version)

    def acquire(self, sleep: Any = None, blocking: bool | None = None, *args: Any, **kwargs: Any) -> bool:
        store, waits = self._store, self.blocking if blocking is None else blocking
        if locks.are_real(store.active):
            if not waits and self.name in self._owners:
                return False
            real = store.ask("lock", self._key, version=self._version, timeout=locks.SECONDS, thread_local=False)
            name = store.lock_name(self._key, self._version)
            locks.take(store.active, name, partial(real.acquire, blocking=False), real.release)
        elif not waits and self.locked():
            return False
        self._owners[self.name] = self
        return True

    def release(self) -> None:
        self._owners.pop(self.name, None)

    def locked(self) -> bool:
        return self.name in self._owners or self._store.has(self._key, self._version)

    def owned(self) -> bool:
        return self._owners.get(self.name) is self

    def extend(self, *args: Any, **kwargs: Any) -> bool:
        return self.owned()

    reacquire = extend

    def __enter__(self) -> "Lock":
        if not self.acquire():
            from redis.exceptions import LockError

            raise LockError("Unable to acquire lock within the time specified")
        return self

    def __exit__(self, *error: object) -> None:
        self.release()
