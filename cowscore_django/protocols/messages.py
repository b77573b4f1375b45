"""A request and a response as plain data, before any protocol has read them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote

from cowscore_django.protocols.bodies import events, objects, salvaged

_MOST_ERRORS, _LONGEST_ERROR = 30, 500
_NOTED = "cowscore_errors"


@dataclass(frozen=True)
class Errors:
    """What the host said was wrong with a request. False if it said nothing."""

    fields: tuple[str, ...] = ()  # the arguments that it objected to
    messages: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.fields or self.messages)

    @classmethod
    def of(cls, errors: Iterable[tuple[str, str]]) -> "Errors":
        """From pairs of a field and a message. The field is "" for an error about the whole request."""
        pairs = dict.fromkeys(errors)
        fields = tuple(dict.fromkeys(name for name, _ in pairs if name))
        return cls(fields, tuple(f"{name}: {text}" if name else text for name, text in pairs))

    def noted_beside(self, excerpt: Any) -> dict[str, Any]:
        """The body to store for a response whose errors would otherwise be cut off. See `noted_errors`."""
        messages = [message[:_LONGEST_ERROR] for message in self.messages[:_MOST_ERRORS]]
        return {"excerpt": excerpt, _NOTED: {"fields": list(self.fields[:_MOST_ERRORS]), "messages": messages}}


@dataclass(frozen=True)
class RecordedRequest:
    """ORM code in an `operation()` block has only a label, and no method."""

    method: str = ""
    path: str = ""
    query: str = ""
    route: str = ""  # the URL pattern, "/api/issues/{pk}/"; empty when none matched
    body: Any = None  # JSON or a form, parsed; otherwise text
    label: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)  # by lower-case name

    def __post_init__(self) -> None:
        object.__setattr__(self, "headers", {name.lower(): value for name, value in self.headers.items()})

    def __str__(self) -> str:
        query = f"?{self.query}" if self.query else ""
        return f"{self.method} {self.path}{query}" if self.method else self.label

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The query string. A name that is repeated has a list."""
        found: dict[str, list[str]] = {}
        for name, value in parse_qsl(self.query):
            found.setdefault(name, []).append(value)
        return {name: values[0] if len(values) == 1 else values for name, values in found.items()}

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
    sets_cookie: bool = False  # other than Django's for CSRF and for messages

    @cached_property
    def documents(self) -> list[dict[str, Any]]:
        """The JSON objects in the body: one, a batch, or those of an event stream."""
        body = salvaged(self.body)
        return events(body) if isinstance(body, str) else objects(body)

    @property
    def noted_errors(self) -> Errors:
        """Those that were taken from a page, or from a large body, while the whole of it was at hand."""
        noted = self.body.get(_NOTED) if isinstance(self.body, dict) else None
        return Errors(tuple(noted["fields"]), tuple(noted["messages"])) if isinstance(noted, dict) else Errors()

    @property
    def excerpt(self) -> Any:
        """The body as it was stored, without the noted errors."""
        return self.body["excerpt"] if self.noted_errors else self.body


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
