"""The operation in progress, if any. Every hook starts with `current()`: one context-variable read."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from threading import get_ident
from typing import Any, Protocol
from uuid import UUID

from django.db.backends.base.base import BaseDatabaseWrapper

from cowscore_django.redaction import Masker
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Table


@dataclass
class EffectDraft:
    """An effect on its way to the journal. The fields are those of `models.Effect`."""

    kind: str
    state: str
    summary: str
    detail: dict[str, Any] = field(default_factory=dict)
    key: str = ""
    payload: bytes | None = None


@dataclass
class Draft:
    """An operation on its way to the journal. The fields are those of `models.Operation`; masking comes last."""

    session_id: UUID
    number: int
    started_at: datetime
    label: str = ""
    method: str = ""
    path: str = ""
    query: str = ""
    route: str = ""
    request_headers: dict[str, str] = field(default_factory=dict)
    request_body: Any = None
    status_code: int | None = None
    response_headers: dict[str, str] = field(default_factory=dict)
    response_body: Any = None
    actor: str = ""
    actor_name: str = ""
    error: str = ""
    attempts: int = 1
    decision: str = ""
    rulings: list[dict[str, Any]] = field(default_factory=list)
    statements: list[dict[str, Any]] = field(default_factory=list)
    changes: list[RowChange] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    effects: list[EffectDraft] = field(default_factory=list)
    masker: Masker = field(default_factory=Masker)

    def fail(self, error: BaseException) -> None:
        """Note an exception that the host did not catch. A database error's later lines quote the row."""
        self.status_code = max(self.status_code or 0, 500)
        first_line = str(error).partition("\n")[0]
        self.error = f"{type(error).__name__}: {self.masker.prose(first_line[:2000])}"


class Database(Protocol):
    """The session's view of the database, as `isolation` provides it."""

    def wrapper(self, alias: str) -> BaseDatabaseWrapper | None: ...

    def collect(self, origin: str = "") -> None:
        """Move the changes made since the last call into the draft, marked with `origin`."""


@dataclass
class Active:
    """One attempt at an operation. An attempt that gives way to production is thrown away, with all that is here."""

    draft: Draft
    database: Database
    scratch: dict[str, Any] = field(default_factory=dict)  # for hooks to keep their own state in, by their name
    ended: bool = False  # a thread that the operation started can outlive it
    freed: set[int] = field(default_factory=set)  # threads that it started, which have gone on to serve everyone


_active: ContextVar[Active | None] = ContextVar("cowscore_operation", default=None)


def current() -> Active | None:
    active = _active.get()
    return None if active and active.freed and get_ident() in active.freed else active


@contextmanager
def within(active: Active | None) -> Iterator[None]:
    token = _active.set(active)
    try:
        yield
    finally:
        _active.reset(token)


@contextmanager
def outside() -> Iterator[None]:
    """Reach the real database, cache or storage from inside an operation. For cowscore's own code only."""
    with within(None):
        yield
