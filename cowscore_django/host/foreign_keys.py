"""Which rows a row refers to: by foreign key, or by generic foreign key."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from uuid import UUID

from cowscore_django.host.generic_keys import content_type_target, generic_keys
from cowscore_django.rows.changes import Values
from cowscore_django.rows.tables import Table

Target = tuple[str, str, str]  # the row that is referred to: its table, a column, and that column's value


@dataclass(frozen=True)
class Pointer:
    """The value of one foreign key in one row."""

    column: str
    target: Target
    generic: bool = False


class ForeignKeys:
    """Reads the foreign keys of journalled rows. It caches each table's generic keys, so keep one for many rows."""

    def __init__(self) -> None:
        self._generic: dict[str, dict[str, str]] = {}

    def pointers(self, table: Table, row: Values, columns: Collection[str]) -> Iterator[Pointer]:
        """The foreign keys in `row` that are set and involve one of `columns`."""
        for name in columns:
            references, value = table.column(name).references, row.get(name)
            if references and value is not None:
                yield Pointer(name, (*references, value))
        if table.name not in self._generic:
            self._generic[table.name] = generic_keys(table)
        for id_column, type_column in self._generic[table.name].items():
            value = row.get(id_column) if type_column in columns or id_column in columns else None
            if value and (target := content_type_target(row.get(type_column))):
                yield Pointer(id_column, (*target, as_uuid(value) or value), generic=True)


def as_uuid(text: str) -> str | None:
    """PostgreSQL's spelling, if the text is a UUID. A text column may hold one without its hyphens."""
    try:
        return str(UUID(text)) if len(text) in (32, 36) else None
    except ValueError:
        return None
