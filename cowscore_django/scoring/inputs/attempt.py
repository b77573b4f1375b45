"""A session's journal, as the scorer takes it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote

from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.inputs.names import Names
from cowscore_django.scoring.inputs.traits import Traits

MASK = "********"  # as `redaction` writes it

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FILLER = frozenset({"id", "pk", "by", "at", "is"})


@dataclass(frozen=True, eq=False)
class Step:
    """One operation. The fields are those of `models.Operation`."""

    number: int
    started_at: datetime
    finished_at: datetime
    changes: Sequence[RowChange] = ()
    label: str = ""
    method: str = ""
    path: str = ""
    query: str = ""
    route: str = ""
    body: Any = None
    status: int = 200
    response: Any = None
    html: bool = False  # the response is a page
    location: str = ""
    actor: str = ""
    actor_name: str = ""
    statements: Sequence[Mapping[str, Any]] = ()
    effects: Sequence[str] = ()  # their kinds
    rejected_by: Sequence[str] | None = None  # the policies' names

    def __str__(self) -> str:
        query = f"?{self.query}" if self.query else ""
        return f"{self.method} {self.path}{query}" if self.method else self.label

    @property
    def safe(self) -> bool:
        return self.method in ("GET", "HEAD", "OPTIONS")

    @property
    def refused(self) -> bool:
        return self.status >= 400 or self.rejected_by is not None

    @cached_property
    def text(self) -> str:
        """All that the request said, in lower case."""
        body = self.body if isinstance(self.body, str) else json.dumps(self.body, ensure_ascii=False, sort_keys=True)
        return f"{unquote(self.path)}?{unquote(self.query)} {body}".lower()

    def names(self, name: str) -> bool:
        """Whether the request has a field or URL parameter that is called something like this."""
        return not self._words.isdisjoint(words(name))

    @cached_property
    def _words(self) -> frozenset[str]:
        names = [self.body] if isinstance(self.body, str) else [name for name, _ in leaves(self.body)]
        names += [name for name, _ in parse_qsl(self.query)] + re.findall(r"{(\w+)}", self.route)
        return frozenset(word for name in set(names) for word in words(name))


@dataclass(frozen=True)
class Attempt:
    steps: Sequence[Step] = ()
    tables: Mapping[str, Table] = field(default_factory=dict)
    traits: Mapping[str, Traits] = field(default_factory=dict)
    names: Names = field(default_factory=Names)


@lru_cache(maxsize=4096)
def words(name: str) -> frozenset[str]:
    """What a name is about, however it is spelt: "label" for labels, label_ids and labelId."""
    return frozenset(word.lower().removesuffix("s") or "s" for word in _WORD.findall(name)) - _FILLER - {"i"}


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The scalars in a nest of dicts and lists, each with the nearest name above it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, name)
    else:
        yield name, value
