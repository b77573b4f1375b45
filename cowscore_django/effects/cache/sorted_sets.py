"""django-redis's sorted sets, on the overlay."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cowscore_django.effects.cache.basic import Version
from cowscore_django.effects.cache.redis import collection, keep
from cowscore_django.effects.cache.store import CacheView

Scored = list[tuple[Any, float]]


@dataclass
class SortedSets:
    _store: CacheView

    def _read(self, key: Any, version: Version) -> Scored:
        return list(collection(self._store, key, version, "zrange", 0, -1, withscores=True))

    def _write(self, key: Any, version: Version, scores: Mapping[Any, float]) -> int:
        encode = self._store.real.client.encode

        def order(pair: tuple[Any, float]) -> tuple[float, bytes]:
            stored = encode(pair[0])  # Redis breaks ties by a member's bytes
            return pair[1], stored if isinstance(stored, bytes) else str(stored).encode()

        return keep(self._store, key, version, sorted(scores.items(), key=order))

    def zadd(self, key: Any, mapping: Mapping[Any, float], version: Version = None, **only: Any) -> Any:
        before = dict(self._read(key, version))
        scores, last = dict(before), None
        for member, given in mapping.items():
            old = scores.get(member)
            new = float(given) + ((old or 0) if only.get("incr") else 0)
            if old is None:
                skip = only.get("xx")
            else:
                skip = only.get("nx") or (only.get("gt") and new <= old) or (only.get("lt") and new >= old)
            if not skip:
                scores[member] = last = new
        self._write(key, version, scores)
        if only.get("incr"):
            return last
        return len(scores.items() - before.items()) if only.get("ch") else len(scores) - len(before)

    def zincrby(self, key: Any, amount: float, value: Any, version: Version = None, **_: Any) -> Any:
        return self.zadd(key, {value: amount}, version, incr=True)

    def zrem(self, key: Any, *values: Any, version: Version = None, **_: Any) -> int:
        pairs = self._read(key, version)
        return len(pairs) - self._write(key, version, {member: s for member, s in pairs if member not in values})

    def zremrangebyscore(self, key: Any, min: Any, max: Any, version: Version = None, **_: Any) -> int:
        return self.zrem(key, *self.zrangebyscore(key, min, max, version=version), version=version)

    def zpopmin(self, key: Any, count: int | None = None, version: Version = None, **_: Any) -> Any:
        return self._pop(key, version, self._read(key, version), count)

    def zpopmax(self, key: Any, count: int | None = None, version: Version = None, **_: Any) -> Any:
        return self._pop(key, version, self._read(key, version)[::-1], count)

    def _pop(self, key: Any, version: Version, pairs: Scored, count: int | None) -> Any:
        taken = pairs[: 1 if count is None else count]
        self.zrem(key, *dict(taken), version=version)
        return next(iter(taken), None) if count is None else taken

    def zcard(self, key: Any, version: Version = None, **_: Any) -> int:
        return len(self._read(key, version))

    def zcount(self, key: Any, min: Any, max: Any, version: Version = None, **_: Any) -> int:
        return len(_between(self._read(key, version), min, max))

    def zscore(self, key: Any, value: Any, version: Version = None, **_: Any) -> float | None:
        return dict(self._read(key, version)).get(value)

    def zrank(self, key: Any, value: Any, withscore: bool = False, version: Version = None, **_: Any) -> Any:
        for rank, (member, score) in enumerate(self._read(key, version)):
            if member == value:
                return [rank, score] if withscore else rank
        return None

    def zrange(self, key: Any, start: int, end: int, desc: bool = False, version: Version = None, **how: Any) -> Any:
        return _shown(self._read(key, version)[:: -1 if desc else 1][start : end + 1 or None], **how)

    def zrevrange(self, key: Any, start: int, end: int, withscores: bool = False, **how: Any) -> Any:
        return self.zrange(key, start, end, desc=True, withscores=withscores, **how)

    def zrangebyscore(self, key: Any, min: Any, max: Any, *page: Any, version: Version = None, **how: Any) -> Any:
        return _shown(_between(self._read(key, version), min, max), *page, **how)

    def zrevrangebyscore(self, key: Any, max: Any, min: Any, *page: Any, version: Version = None, **how: Any) -> Any:
        return _shown(_between(self._read(key, version), min, max)[::-1], *page, **how)


def _between(pairs: Scored, low: Any, high: Any) -> Scored:
    """A bound that starts with "(" is left out."""
    bounds = [str(low), str(high)]
    least, most = (float(bound.lstrip("(")) for bound in bounds)
    left_out = [float(bound[1:]) for bound in bounds if bound.startswith("(")]
    return [(member, score) for member, score in pairs if least <= score <= most and score not in left_out]


def _shown(
    pairs: Scored, start: int | None = None, num: int | None = None, withscores: bool = False, **how: Any
) -> list[Any]:
    pairs = pairs[start:][: None if num is None or num < 0 else num]
    cast = how.get("score_cast_func", float)
    return [(member, cast(score)) if withscores else member for member, score in pairs]
