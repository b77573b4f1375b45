"""What to call the rows that a session wrote, or that its rows point at."""

from collections.abc import Iterable, Mapping
from typing import Any

from cowscore_django.host.foreign_keys import ForeignKeys, Target
from cowscore_django.host.models import Model, model_for_table
from cowscore_django.host.names import title_in
from cowscore_django.host.secrets import secret_columns, shown
from cowscore_django.models import Session
from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.tables import Table
from cowscore_django.scoring import storage
from cowscore_django.scoring.storage.names import look_up

_MOST_LOOKUPS = 200  # each is a query, and may cost the host's `__str__` more


def noun(model: Model | None, label: str, count: int = 1) -> str:
    """The verbose name. A table without a model goes by its `label`."""
    if model is None:
        return f"{label} row{'' if count == 1 else 's'}"
    opts = model._meta
    name = str(opts.verbose_name if count == 1 else opts.verbose_name_plural)
    return name.replace("relationship", "link") if opts.auto_created else name


class RowNames:
    """
    Names are masked. They come from what the session noted when it finished; failing that, with `live`, from the real
    data; failing that, from a title among the journalled values.
    """

    def __init__(self, session: Session, tables: Mapping[str, Table], changes: Iterable[RowChange], live: bool) -> None:
        self._noted = storage.names_for(session)
        self._outdated: set[Target | None] = set()
        self._keys = ForeignKeys()
        self._live: dict[Target, str] = {}
        self._lookups = _MOST_LOOKUPS if live else 0
        self._written: dict[Target, tuple[Table, RowChange]] = {}
        for change in changes:
            if target := _as_target(tables[change.table], change.key):
                self._written.setdefault(target, (tables[change.table], change))

    def row(self, table: Table, key: Values) -> str:
        """Empty if it has no name."""
        target = _as_target(table, key)
        return self.target(target) if target else ""

    def target(self, target: Target) -> str:
        table, column, text = target
        noted = target not in self._outdated and self._noted.row(table, {column: text})
        if name := noted or self.today(target):
            return name
        if target not in self._written:
            return ""
        described, change = self._written[target]
        return title_in(described, change.context | change.before | change.after)

    def forget(self, table: Table, key: Values) -> None:
        """Stop calling a row by the name that it had in the session."""
        self._outdated.add(_as_target(table, key))

    def today(self, target: Target) -> str:
        """The name that the real row has now."""
        if target not in self._live and self._lookups:
            self._lookups -= 1
            table, column, text = target
            self._live[target] = next(iter(look_up(table, column, [text]).values()), "")
        return self._live.get(target, "")

    def pointed_at(self, table: Table, row: Values, columns: Iterable[str]) -> dict[str, str]:
        """For each of the columns that is a foreign key, its target's name, or else such as "user 4"."""
        plain = [column for column in columns if column not in secret_columns(table)]
        return {
            pointer.column: self.target(pointer.target) or by_key(pointer.target[0], [pointer.target[2]])
            for pointer in self._keys.pointers(table, row, plain)
            if pointer.column in plain
        }

    def row_or_key(self, table: Table, key: Values) -> str:
        return self.row(table, key) or by_key(table.name, shown(table, key).values() if table.key else ())


def by_key(table: str, key: Iterable[Any]) -> str:
    return f"{noun(model_for_table(table), table)} {', '.join(map(str, key))}".strip()


def _as_target(table: Table, key: Values) -> Target | None:
    if len(table.key) != 1 or table.key[0] in secret_columns(table) or (text := key.get(table.key[0])) is None:
        return None
    return table.name, table.key[0], text
