"""What a host's own rule or promotion check is given. These names are public."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any
from uuid import UUID

from cowscore_django.context import outside
from cowscore_django.host.soft_deletes import action_of
from cowscore_django.models import Session
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table
from cowscore_django.rows.values import decode_all


@dataclass(frozen=True)
class ChangeView:
    """Values go by column name, in their JSON form. They are not masked, so they stay out of the repr."""

    table: str
    model: str | None
    action: str  # a soft delete is "delete"
    key: Mapping[str, Any] = field(repr=False)
    before: Mapping[str, Any] = field(repr=False)  # of an update: only the columns that changed
    after: Mapping[str, Any] = field(repr=False)

    @classmethod
    def of(cls, table: Table, change: RowChange | NetRow) -> "ChangeView":
        values = (MappingProxyType(decode_all(table, part)) for part in (change.key, change.before, change.after))
        return cls(table.name, table.model, action_of(table, change), *values)


@dataclass(frozen=True)
class OperationView:
    session_id: UUID
    number: int
    label: str
    method: str
    path: str
    actor: str  # the primary key of the host's user; empty for none
    changes: tuple[ChangeView, ...]
    effects: tuple[str, ...]  # their kinds

    @cached_property
    def session(self) -> Session:
        with outside():
            return Session.objects.select_related("task").get(pk=self.session_id)
