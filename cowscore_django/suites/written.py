"""The net of a session's changes, by model."""

from collections.abc import Iterable, Iterator
from typing import Any

from cowscore_django.conf import config
from cowscore_django.context import outside
from cowscore_django.equality.documents import Path, changed_keys
from cowscore_django.equality.spelling import respelt
from cowscore_django.host.conventions import has_delete_mark
from cowscore_django.host.generic_keys import generic_key_fields
from cowscore_django.host.links import readded_links
from cowscore_django.host.models import Model, key_fields, table_owners
from cowscore_django.host.soft_deletes import soft_delete_fields
from cowscore_django.live import rows as live
from cowscore_django.models import Change, Operation, Session
from cowscore_django.rows.net import Net, NetRow
from cowscore_django.rows.values import decode
from cowscore_django.suites.fields import Key


class SessionChanges:
    def __init__(self, session: Session) -> None:
        self.tables = session.tables
        self._places: dict[Model, tuple[str, dict[str, str]]] = {}
        self.actors: set[str] = set()
        with outside():
            operations = Operation.objects.filter(session=session.pk).exclude(decision=Operation.Decision.REJECT)
            changes = Change.objects.filter(operation__in=operations).order_by("operation__number", "position")
            self.rows = list(Net(change.as_row_change() for change in changes))
            if self.rows:
                self.actors = set(operations.values_list("actor", flat=True))
        self.readded = readded_links(self.rows, self.tables)
        self._by_table: dict[str, list[NetRow]] = {}
        for row in self.rows:
            self._by_table.setdefault(row.table, []).append(row)

    def table(self, model: Model) -> str:
        """The journal's name for the model's own table. That may be in a tenant's schema, or behind a view."""
        return self._stored(model)[0]

    def column(self, field: Any) -> str:
        """A view may give a column another name than its table does."""
        return self._stored(field.model)[1].get(field.column, str(field.column))

    def columns(self, fields: Iterable[Any]) -> list[str]:
        """The columns that these fields have in the row itself."""
        found = []
        for field in fields:
            if generic := generic_key_fields(field):
                found += [self.column(part) for part in generic]
            elif getattr(field, "column", None) and not field.many_to_many:
                found.append(self.column(field))
        return list(dict.fromkeys(found))

    def _stored(self, model: Model) -> tuple[str, dict[str, str]]:
        if model not in self._places:
            self._places[model] = live.stored_in(model)
        return self._places[model]

    def in_table(self, model: Model) -> Iterator[tuple[Key, NetRow]]:
        columns = [self.column(field) for field in key_fields(model)]
        for row in self._by_table.get(self.table(model), ()):
            yield tuple(str(values_of(row).get(column)) for column in columns), row

    def of(self, model: Model) -> dict[Key, list[NetRow]]:
        """The changed rows of each object. With multi-table inheritance, it has a row in each parent's table too."""
        found: dict[Key, list[NetRow]] = {}
        for owner in table_owners(model):
            if shares_key(model, owner._meta.pk):
                for key, row in self.in_table(owner):
                    found.setdefault(key, []).append(row)
        return found

    def scored(self, row: NetRow) -> set[str]:
        """The columns of an update that IGNORE and TRANSIENT leave."""
        return self.differing(row) - config().unscored.columns(self.tables[row.table])

    def differing(self, row: NetRow) -> set[str]:
        """The columns that it wrote, less those that it only spelt anew, as a form does with a textarea."""
        table, off = self.tables[row.table], ("", *config().rules_off)
        plain = [name for name in row.before if name in row.after and table.column(name).kind in ("text", "float")]
        return row.after.keys() - {name for name in plain if respelt(*self._both(row, name)) not in off}

    def changed_keys(self, row: NetRow, column: str) -> list[Path]:
        """The keys that it changed in a JSON column."""
        return changed_keys(*self._both(row, column), config().rules_off) if column in row.after else []

    def _both(self, row: NetRow, name: str) -> tuple[Any, Any]:
        column = self.tables[row.table].column(name)
        return decode(column, row.before.get(name)), decode(column, row.after[name])


def values_of(row: NetRow) -> dict[str, str | None]:
    """All that is known of a row: as it ended, or as it was when it was deleted."""
    return row.before | row.context | row.after | row.key


def is_removed(model: Model, rows: list[NetRow]) -> bool:
    flags = [field.column for field in soft_delete_fields(model)]
    return any(row.action == "delete" or has_delete_mark(flags, row.after) for row in rows)


def shares_key(model: Model, field: Any) -> bool:
    """Whether the field holds the model's primary key, as a parent's key does."""
    key: Any = model._meta.pk
    while key is not field and key.remote_field and key.remote_field.parent_link:
        key = key.target_field
    return key is field
