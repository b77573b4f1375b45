"""A session's journal, as the scorer takes it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl

from cowscore_django.equality.noise import Noise
from cowscore_django.equality.variations import words as text_words
from cowscore_django.protocols import Exchange, RecordedRequest, RecordedResponse, interpret
from cowscore_django.protocols.messages import leaves
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.inputs.names import Names
from cowscore_django.scoring.inputs.traits import Traits

MASK = "********"  # as `redaction` writes it

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FILLER = frozenset({"id", "pk", "by", "at", "is"})


@dataclass(frozen=True)
class Outgoing:
    """An e-mail, or a call that a stub answered."""

    kind: str
    targets: Sequence[str]  # addresses, or a method and a URL
    what: Any  # its subject, or its query and body
    noise: Any = ()  # what differs in that between two re-runs, as `Noise.to_json` gives it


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
    headers: Mapping[str, str] = field(default_factory=dict)  # the request's
    sets_cookie: bool = False
    actor: str = ""
    actor_name: str = ""
    statements: Sequence[Mapping[str, Any]] = ()
    effects: Sequence[str] = ()  # the kinds of its effects, such as "email"
    sent: Sequence[Outgoing] = ()
    recorded_at: datetime | None = None  # in a re-run: when the request was first made
    rejected_by: Sequence[str] | None = None  # the names of the policies that undid it

    def __str__(self) -> str:
        return str(self.exchange)

    @cached_property
    def exchange(self) -> Exchange:
        return interpret(
            RecordedRequest(self.method, self.path, self.query, self.route, self.body, self.label, self.headers),
            RecordedResponse(self.status, self.response, self.html, self.location, self.sets_cookie),
        )

    @property
    def safe(self) -> bool:
        return self.exchange.is_safe

    @property
    def refused(self) -> bool:
        """Whether the host or a policy turned it down."""
        return self.exchange.failed or self.rejected_by is not None

    @property
    def text(self) -> str:
        return self.exchange.request.text

    @cached_property
    def argument_words(self) -> str:
        """The words of every value that the request gave, in lower case, each with a space on both sides."""
        values = (value for _, value in (*leaves(self.exchange.arguments), *parse_qsl(self.query)))
        return " " + " | ".join(" ".join(text_words(str(value).lower())) for value in values) + " "

    @cached_property
    def is_whole_form(self) -> bool:
        """Whether it may send fields that it does not mean to change. One with only two arguments means each."""
        return len(list(islice(leaves(self.exchange.arguments), 3))) > 2

    def mentions_field(self, name: str) -> bool:
        """Whether an argument or URL parameter shares a word with this name, as `label_ids` does with `labels`."""
        return not self._argument_words.isdisjoint(words(name))

    @cached_property
    def _argument_words(self) -> frozenset[str]:
        arguments = self.exchange.arguments
        names = [arguments] if isinstance(arguments, str) else [name for name, _ in leaves(arguments)]
        names += [name for name, value in self.exchange.fields if value == []]
        names += [name for name, _ in parse_qsl(self.query)] + re.findall(r"{(\w+)}", self.route)
        return frozenset(word for name in set(names) for word in words(name))


@dataclass(frozen=True)
class Attempt:
    """What one session did. An agent's session and a reference are both attempts."""

    steps: Sequence[Step] = ()
    tables: Mapping[str, Table] = field(default_factory=dict)
    traits: Mapping[str, Traits] = field(default_factory=dict)
    names: Names = field(default_factory=Names)
    # Of a reference. What differs between two of its re-runs, by table, `key_text` and column; and its rows that
    # production has already dealt with, by table and `key_text`.
    noise: Mapping[tuple[str, str, str], Noise] = field(default_factory=dict)
    met: Collection[tuple[str, str]] = ()

    @property
    def exchanges(self) -> dict[int, Exchange]:
        return {step.number: step.exchange for step in self.steps}


@lru_cache(maxsize=4096)
def words(name: str) -> frozenset[str]:
    """The words in a name, in the singular and without filler: {"label"} for labels, label_ids and labelId."""
    return frozenset(word.lower().removesuffix("s") or "s" for word in _WORD.findall(name)) - _FILLER - {"i"}
