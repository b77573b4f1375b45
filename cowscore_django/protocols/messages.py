"""A request and a response as plain data, before any protocol has read them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote


@dataclass(frozen=True)
class RecordedRequest:
    """ORM code in an `operation()` block has only a label, and no method."""

    method: str = ""
    path: str = ""
    query: str = ""
    route: str = ""  # the URL pattern, "/api/issues/{pk}/"; empty when none matched
    body: Any = None  # JSON or a form, parsed; otherwise text
    label: str = ""

    def __str__(self) -> str:
        query = f"?{self.query}" if self.query else ""
        return f"{self.method} {self.path}{query}" if self.method else self.label

    @cached_property
    def text(self) -> str:
        """The path, query and body in lower case, for finding out whether the request mentions a value."""
        body = self.body if isinstance(self.body, str) else json.dumps(self.body, ensure_ascii=False, sort_keys=True)
        return f"{unquote(self.path)}?{unquote(self.query)} {body}".lower()

    @property
    def fingerprint(self) -> tuple[str, str, str]:
        """Equal for two requests when one repeats the other."""
        return self.method, self.text, "" if self.method else self.label


@dataclass(frozen=True)
class RecordedResponse:
    status: int = 200  # for ORM code: 200, or 500 when it raised
    body: Any = None  # JSON, parsed; otherwise text
    html: bool = False
    location: str = ""  # the Location header


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The scalars in nested dicts and lists, each with its nearest key: {"a": [1, {"b": 2}]} gives a=1 and b=2."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, name)
    else:
        yield name, value
