"""The operation in progress, if any. Every hook starts with `current()`: one context-variable read."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from threading import get_ident
from typing import Any, NoReturn, Protocol, TypeVar, cast
from uuid import UUID

from django.db.backends.base.base import BaseDatabaseWrapper

from cowscore_django.errors import CowscoreError, OverLimit
from cowscore_django.redaction import Masker
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Table

_T = TypeVar("_T")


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
    setup_id: UUID | None = None  # the session's set-up
    is_setup: bool = False  # the session is one itself
    seal: Callable[[], bytes | None] | None = None  # with RERUN: gives the sealed request, once the rest is known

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

    def give_way(self) -> NoReturn:
        """Throw this attempt away, as if it had timed out on a lock."""


@dataclass
class Rerun:
    """What the operations of one re-run share. They see nothing that the session itself kept aside."""

    commits: bool  # it is a promotion, so its locks must be real
    effects: list[EffectDraft] = field(default_factory=list)  # of its operations so far
    locks: dict[str, Callable[[], object]] = field(default_factory=dict)  # how to let go of each real lock, by name


@dataclass(eq=False)
class Active:
    """One attempt at an operation. An attempt that gives way to production is thrown away, with all that is here."""

    draft: Draft
    database: Database
    rerun: Rerun | None = None  # set when a recorded request is being run again
    origin: str = ""  # the name of the background task that is running, if one is
    saving: str = ""  # the model whose `save()` is about to send its SQL
    exception: Exception | None = None  # what the view raised, where Django made a 500 of it
    refusal: CowscoreError | None = None
    blocked_calls: int = 0  # outbound HTTP requests
    ended: bool = False  # a thread that the operation started can outlive it
    freed: set[int] = field(default_factory=set)  # ids of threads that it started, and that now serve production
    _states: dict[type, Any] = field(default_factory=dict)

    def state(self, kind: type[_T]) -> _T:
        """This attempt's one instance of `kind`, made on first use. Each module keeps its state in its own class."""
        if kind not in self._states:
            self._states.setdefault(kind, kind())  # atomic, in case two threads are first
        return cast(_T, self._states[kind])

    def refuse(self, error: CowscoreError) -> CowscoreError:
        """Remember an error that we are about to raise: the host may catch it, and the journal must still say why."""
        if not isinstance(self.refusal, OverLimit):  # that one undoes the operation, whatever follows it
            self.refusal = error
        return error


_active: ContextVar[Active | None] = ContextVar("cowscore_operation", default=None)
_deliberate: ContextVar[bool] = ContextVar("cowscore_deliberate", default=False)


def current() -> Active | None:
    active = _active.get()
    return None if active and active.freed and get_ident() in active.freed else active


def deliberate() -> bool:
    """Whether the calling code reaches the real world on purpose, unlike a callback that has lost its session."""
    return _deliberate.get()


@contextmanager
def within(active: Active | None, *, on_purpose: bool = False) -> Iterator[None]:
    tokens = _active.set(active), _deliberate.set(on_purpose)
    try:
        yield
    finally:
        _active.reset(tokens[0])
        _deliberate.reset(tokens[1])


def outside() -> AbstractContextManager[None]:
    """Reach the real database, cache or storage from inside an operation. For cowscore's own code and adapters."""
    return within(None, on_purpose=True)


_serves_production = False


def note_serving_production() -> None:
    """This process is one of production's web or Celery workers, so its memory must keep nothing of a session."""
    global _serves_production
    _serves_production = True


def serves_production() -> bool:
    return _serves_production
