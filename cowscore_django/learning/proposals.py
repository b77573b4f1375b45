"""What `learn` found, and the counts that its sentences are made from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Setting = Literal["IGNORE", "TRANSIENT", "SOFT_DELETE"]
SETTINGS: tuple[Setting, ...] = ("IGNORE", "TRANSIENT", "SOFT_DELETE")

_MOST_ROUTES = 50  # a path that no URL pattern matches is a route of its own, so there is no end to them


@dataclass(frozen=True)
class Proposal:
    setting: Setting
    selector: str
    evidence: str
    objection: str = ""  # why it is withheld, though the evidence is there


@dataclass(frozen=True)
class Lesson:
    sessions: int
    requests: int
    proposed: list[Proposal]
    withheld: list[Proposal]

    @property
    def settings(self) -> dict[str, list[str]]:
        """Only the keys that have something to add."""
        found = {str(key): [each.selector for each in self.proposed if each.setting == key] for key in SETTINGS}
        return {key: selectors for key, selectors in found.items() if selectors}


class Tally:
    """The requests in which something was seen, by route."""

    def __init__(self) -> None:
        self.count = 0
        self.routes = Counter[str]()

    def __bool__(self) -> bool:
        return bool(self.count)

    def add(self, route: str) -> None:
        self.count += 1
        if route in self.routes or len(self.routes) < _MOST_ROUTES:
            self.routes[route] += 1

    def describe(self, noun: str = "request") -> str:
        """Such as "5 requests on 2 routes, such as GET /issues/"."""
        usual = min(self.routes, key=lambda route: (-self.routes[route], route))
        if len(self.routes) == 1:
            return f"{counted(self.count, noun)} ({usual})"
        return f"{counted(self.count, noun)} on {len(self.routes)} routes (such as {usual})"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def some_of(names: Iterable[str], most: int = 3) -> str:
    ordered = sorted(names)
    *first, last = ordered if len(ordered) <= most else [*ordered[:most], f"{len(ordered) - most} more"]
    return f"{', '.join(first)} and {last}" if first else last
