"""The keys of new rows that correspond, and whether they account for how two values differ."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from cowscore_django.protocols.identifiers import UUID

_PIECES = re.compile(
    rf"({UUID.pattern}|(?<![0-9a-zA-Z])(?:[0-9a-f]{{32}}|[0-9a-fA-F]{{8}})(?![0-9a-zA-Z])|[0-9]{{1,18}})"
)
_ROUND = [10**power for power in range(2, 12)]


@dataclass(frozen=True)
class KeyPairs:
    """Each pair has the reference's key and the agent's, in every spelling."""

    shared: frozenset[tuple[str, str]] = field(default_factory=frozenset)
    own: frozenset[tuple[str, str]] = field(default_factory=frozenset)  # of the row that is being compared

    @classmethod
    def of(cls, pairs: Iterable[tuple[str | None, str | None]]) -> "KeyPairs":
        return cls(_spelt(pairs))

    def with_pairs(self, pairs: Iterable[tuple[str | None, str | None]]) -> "KeyPairs":
        return replace(self, own=_spelt(pairs))

    def account_for(self, one: str, other: str) -> bool:
        """As for "item-7/" and "item-9/", or 100007 and 100009. A bare 7 may be a quantity, equal by chance."""
        left, right = _PIECES.split(one), _PIECES.split(other)
        if one == other or len(left) != len(right) or left[::2] != right[::2]:
            return False
        bare = one.isdecimal()
        return all(
            a == b or self._fit(a.lower(), b.lower(), bare) for a, b in zip(left[1::2], right[1::2], strict=True)
        )

    def _fit(self, one: str, other: str, bare: bool) -> bool:
        found = [] if bare else [(one, other)]
        if one.isdecimal() and other.isdecimal():
            a, b = int(one), int(other)
            found += [] if bare else [(str(a), str(b))]
            found += [(str(a % size), str(b % size)) for size in _ROUND if 0 < a // size == b // size]
        return any(pair in self.shared or pair in self.own for pair in found)


def _spelt(pairs: Iterable[tuple[str | None, str | None]]) -> frozenset[tuple[str, str]]:
    found = set()
    for old, new in pairs:
        if old and new and old != new:
            found.add((old, new))
            if UUID.fullmatch(old):
                found |= {(old.replace("-", ""), new.replace("-", "")), (old[:8], new[:8])}
    return frozenset(found)
