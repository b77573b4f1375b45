"""What GraphQL and JSON-RPC share: one address, named calls in the body, and errors inside a 200."""

import json
import re
from abc import abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from cowscore_django.protocols.exchange import Exchange

_KEY = re.compile(r"id|pk|uuid|\w+(_id|Id)")
_NOT_FOUND = re.compile(r"not.found|does not exist|no such|n't resolve|no \w+ matches", re.IGNORECASE)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Any


class CallExchange(Exchange):
    @property
    @abstractmethod
    def calls(self) -> list[Call]:
        """In order. A batch has several."""

    @property
    def name(self) -> str:
        return ", ".join(dict.fromkeys(call.name for call in self.calls))[:200]

    @property
    def arguments(self) -> Any:
        return self.calls[0].arguments if len(self.calls) == 1 else [call.arguments for call in self.calls]

    @property
    def fields(self) -> list[tuple[str, Any]]:
        return [field for call in self.calls for field in _unwrapped(call.arguments)]

    @property
    def fingerprint(self) -> Hashable:
        """Without the envelope, whose id is new each time."""
        return self.name, json.dumps(self.arguments, sort_keys=True)

    @property
    def targets(self) -> list[str]:
        return [f"{call.name} {_first_key(call.arguments)}" for call in self.calls]

    @property
    def endpoints(self) -> list[str]:
        return [call.name for call in self.calls]

    @property
    def wrong_key(self) -> bool:
        return any(_NOT_FOUND.search(message) for message in self.errors.messages)


def _unwrapped(arguments: Any) -> Iterator[tuple[str, Any]]:
    """`update(id: 1, input: {name: "x"})` has the fields `id` and `name`."""
    for name, value in arguments.items() if isinstance(arguments, dict) else ():
        yield from value.items() if isinstance(value, dict) else [(name, value)]


def _first_key(arguments: Any) -> Any:
    """The argument that says which row a call is about. Keys inside its input are values, which a retry may mend."""
    named = arguments if isinstance(arguments, dict) else {}
    keys = [value for name, value in sorted(named.items()) if _KEY.fullmatch(name)]
    own = next((value for name, value in _unwrapped(named) if name == "id"), None)
    return own if own is not None else keys[0] if len(keys) == 1 else ""
