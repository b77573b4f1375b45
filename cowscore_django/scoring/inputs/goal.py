"""What a task asks of one session, with every lookup already answered. `storage.goal` builds it from stored JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cowscore_django.equality.documents import Path
from cowscore_django.rows.changes import Action, Values


@dataclass(frozen=True)
class RowKey:
    """A row as the journal spells it: `Table.name`, and key columns to PostgreSQL's text."""

    table: str
    key: Values


@dataclass(frozen=True)
class Check:
    """One lookup of `set` or `values`, on one row, at finishing. The values are JSON, masked, and only for showing."""

    lookup: str
    ok: bool
    expected: Any = None
    actual: Any = None
    columns: tuple[str, ...] = ()  # of the row itself, which the lookup lets change: "state_id" for "state__name"
    links: tuple[RowKey, ...] = ()  # changed rows elsewhere that it asks for, such as a many-to-many link
    ok_before: bool = False  # it held at opening already
    keys: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)  # of those JSON columns that it reads by key
    differs: tuple[Path, ...] = ()  # the keys that are wrong, if it gives a whole JSON document


@dataclass(frozen=True)
class Subject:
    """A row that `where` found, or for a `create`, any new row of the model, whether or not it fits."""

    rows: tuple[RowKey, ...]  # the row in its model's table, then in each parent model's
    name: str = ""  # as `str()` gives it, masked
    checks: tuple[Check, ...] = ()  # none for a delete, which is read from the journal
    free: tuple[RowKey, ...] = ()  # changed rows elsewhere that are never extra, such as links under `may_change`
    repointed: bool = False  # a link whose update stands for both a `delete` and a `create`


@dataclass(frozen=True)
class Expectation:
    """One entry of `expect`. It does not list what a delete causes (cascades, SET_NULL): the scorer finds that."""

    name: str  # unique in the task
    action: Action  # "insert" for a `create`
    table: str
    model: str  # "tracker.Issue"
    subjects: tuple[Subject, ...] = ()
    wanted: Mapping[str, Any] = field(default_factory=dict)  # `set` or `values`, masked, to describe a missing row
    may_change: tuple[str, ...] = ()  # column names
    # How many subjects must hold: `count`. A minimum of None means every subject; a maximum of None, no limit.
    minimum: int | None = None
    maximum: int | None = None
    after: tuple[str, ...] = ()  # names of expectations


@dataclass(frozen=True)
class Allowance:
    """Changes that are tolerated: neither matched nor extra."""

    action: Action
    tables: tuple[str, ...]  # the model's table and its parents'
    rows: tuple[RowKey, ...] | None = None  # None: any row
    columns: tuple[str, ...] | None = None  # of an update; None: any column


@dataclass(frozen=True)
class Answer:
    ok: bool
    expected: str  # to follow "The answer should": 'contain "3 bugs"'
    given: bool = True


@dataclass(frozen=True)
class Breach:
    """Something that fails a session, whatever its rows."""

    kind: str  # of the operation's finding: "forbidden", "failed_check" or "wrong_effect"
    operation: int | None  # None if no one operation is to blame
    text: str


@dataclass(frozen=True)
class MailExpectation:
    name: str
    wanted: str  # its lookups, masked: 'to "ann@example.com"'
    minimum: int
    maximum: int | None
    after: tuple[str, ...] = ()


@dataclass(frozen=True)
class Mail:
    """An e-mail that the session sent."""

    operation: int
    text: str  # "an e-mail to ann@example.com (“Closed”)"
    fits: Sequence[str]  # names of expectations
    nearly: Mapping[str, str]  # those of which it meets only some lookups, each with what it fails
    allowed: bool


@dataclass(frozen=True)
class PinnedReference:
    """A reference that the session is scored against, as it stood when the session opened."""

    session_id: str
    stale: str = ""  # a sentence, if its rows had changed in production when the session was opened
    flag: str = ""  # a sentence, if it must not be used


@dataclass(frozen=True)
class Goal:
    expectations: tuple[Expectation, ...] = ()
    allow: tuple[Allowance, ...] = ()
    ignore: tuple[str, ...] = ()  # selectors
    compare: Mapping[str, str] = field(default_factory=dict)  # selector to "text" or "unordered"
    answer: Answer | None = None
    references: tuple[PinnedReference, ...] = ()
    excused: tuple[Mapping[str, str], ...] = ()  # by the expectations; each has model, field, rule and evidence
    emails: tuple[MailExpectation, ...] = ()
    sent: tuple[Mail, ...] = ()
    breaches: tuple[Breach, ...] = ()  # of `forbid` and `checks`
    forbids: bool = False
    has_checks: bool = False

    @property
    def asks_for_work(self) -> bool:
        return bool(self.references or self.expectations or self.emails)

    @property
    def is_empty(self) -> bool:
        return not (self.asks_for_work or self.answer or self.forbids or self.has_checks)

    @property
    def leaves_rows_to_checks(self) -> bool:
        """With nothing else to say what may change, no change is an extra."""
        return self.has_checks and not (self.asks_for_work or self.allow or self.answer)
