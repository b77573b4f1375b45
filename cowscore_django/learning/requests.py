"""One journalled request, as evidence: what it was for, what it gave, and what the host wrote."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl

from cowscore_django.host.conventions import is_named_as_log, name_words
from cowscore_django.host.foreign_keys import as_uuid
from cowscore_django.host.models import stamp_columns
from cowscore_django.models import Operation
from cowscore_django.protocols.messages import leaves
from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.tables import Table
from cowscore_django.rows.values import decode
from cowscore_django.scoring.inputs.attempt import MASK, words

_CLOCK_SKEW = timedelta(seconds=5)
_PARAMETER = re.compile(r"{[^}]*}")
_DELETING = frozenset({"delete", "destroy", "remove", "trash"})
_STEM = 6  # letters: enough for "subscribe" to name "subscriber" and "subscription"


@dataclass(frozen=True, eq=False)
class Write:
    table: Table
    change: RowChange
    made_by_read: bool  # a read of this session created the row
    made_here: bool  # this request created the row

    @property
    def direct(self) -> bool:
        """Written by the request itself, and not by a background task or a trigger."""
        return not (self.change.derived or self.change.origin)

    @property
    def edits(self) -> bool:
        """Whether it updates a row that was there before the request."""
        return self.change.action == "update" and not self.made_here

    @cached_property
    def row(self) -> Values:
        change = self.change
        return change.before | change.context | change.key | change.after


@dataclass(frozen=True)
class Argument:
    words: frozenset[str]  # of its name
    text: str | None  # its value, spelt as PostgreSQL would

    @property
    def distinctive(self) -> bool:
        """Whether finding this value in a row shows that the request put it there. A key could be merely quoted."""
        text = self.text or ""
        return len(text) > 3 and text != MASK and bool(re.search(r"[^\W\d]", text)) and not as_uuid(text)


class Request:
    def __init__(self, operation: Operation, is_attempt: bool) -> None:
        self.operation, self.exchange = operation, operation.as_exchange()
        self.is_attempt = is_attempt  # an agent's try at a task, which may well be wrong
        self.route = self.exchange.name if operation.method else "operation()"
        self.writes: list[Write] = []

    @cached_property
    def arguments(self) -> list[Argument]:
        """A form's prefix, as in "form-0-title", is no part of a name."""
        given = [*leaves(self.exchange.arguments), *parse_qsl(self.operation.query)]
        if isinstance(self.exchange.arguments, dict):  # `labels: []` has no leaves, and names a field all the same
            given += [(name, None) for name, value in self.exchange.arguments.items() if isinstance(value, dict | list)]
        return list(dict.fromkeys(Argument(words(re.sub(r".*-\d+-", "", name)), _text(value)) for name, value in given))

    @cached_property
    def is_read(self) -> bool:
        """
        A read or a login. A GET that redirects may be a link that acts, such as /follow/7/, and a POST that only sounds
        like a read may be /orders/7/validate/, so neither counts.
        """
        if self.exchange.is_safe:
            return not self.exchange.is_3xx
        return self.exchange.is_read and any("password" in argument.words for argument in self.arguments)

    @cached_property
    def is_delete(self) -> bool:
        """By its method, its name, or an action such as the admin's "delete_selected"."""
        actions = (argument.text or "" for argument in self.arguments if argument.words == {"action"})
        said = {*self._called, *(word for action in actions for word in name_words(action))}
        return self.operation.method == "DELETE" or not _DELETING.isdisjoint(said)

    def is_called_after(self, name: str) -> bool:
        """Whether the request is named for this model: /issues/7/subscribe/ is for IssueSubscriber."""
        last = [word for word in name_words(name) if words(word)][-1:]
        nouns = set(self._called) - {"change"}  # the admin's /7/change/ is not about an ObjectChange
        return any(_stem(word) == _stem(noun) for word in last for noun in nouns)

    def named_columns(self, write: Write) -> Iterator[str]:
        """The columns that the request has an argument for. A read's argument must be in the row as well."""
        for column in write.table.columns:
            wanted = words(column.field or column.name)
            same = any(wanted & given for given in self._names_by_value.get(write.change.after.get(column.name), ()))
            if same or (wanted in self._names and not self.exchange.is_safe):
                yield column.name

    def is_now(self, table: Table, column: str, text: str | None) -> bool:
        if text is None or table.column(column).kind != "datetime":
            return False
        try:
            moment = datetime.fromisoformat(decode(table.column(column), text))
        except ValueError:  # "infinity"
            return False
        moment = moment.astimezone()  # without USE_TZ, times are naive and local
        start, end = (each.astimezone() for each in (self.operation.started_at, self.operation.finished_at))
        return start - _CLOCK_SKEW <= moment <= end + _CLOCK_SKEW

    def renewed(self, write: Write) -> set[str]:
        """The times that went from an earlier one to now. One that was empty until now records an event instead."""
        before, after = write.change.before, write.change.after
        return {name for name in after if before.get(name) and self.is_now(write.table, name, after[name])}

    def is_work(self, write: Write) -> bool:
        """False for renewing a time, and for clearing away a row that a read made."""
        if write.change.action == "update":
            return bool(write.change.after.keys() - self.renewed(write) - stamp_columns(write.table))
        return not (write.change.action == "delete" and write.made_by_read)

    @cached_property
    def worked_on(self) -> list[Table]:
        """The tables that the request itself changed, in order, less logs."""
        tables = dict.fromkeys(write.table for write in self.writes if write.direct and self.is_work(write))
        return [table for table in tables if not is_named_as_log(table)]

    @cached_property
    def _called(self) -> list[str]:
        """The words of the last part of its name: "bulk" and "delete" for /issues/bulk-delete/."""
        parts = [part for part in _PARAMETER.sub("", self.exchange.name).split("/") if name_words(part)]
        return name_words(parts[-1]) if parts else []

    @cached_property
    def _names(self) -> set[frozenset[str]]:
        return {argument.words for argument in self.arguments if argument.words}

    @cached_property
    def _names_by_value(self) -> dict[str | None, set[frozenset[str]]]:
        found: dict[str | None, set[frozenset[str]]] = {}
        for argument in (argument for argument in self.arguments if argument.text):
            found.setdefault(argument.text, set()).add(argument.words)
        return found


def _text(value: Any) -> str | None:
    if isinstance(value, bool):
        return "t" if value else "f"
    return None if value is None else str(value).strip()


def _stem(word: str) -> str:
    return re.sub(r"(ies|s|y)$", "", word)[:_STEM]
