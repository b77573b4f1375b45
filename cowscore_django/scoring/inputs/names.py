"""Call rows by their names rather than by their keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cowscore_django.rows.changes import Values
from cowscore_django.rows.tables import Table


def key_text(key: Values) -> str:
    return ", ".join(str(key[column]) for column in sorted(key))


@dataclass(frozen=True)
class Names:
    known: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # table, then `key_text`, to a masked name

    def row(self, table: str, key: Values) -> str | None:
        """The name of a row that the session wrote or pointed at, if it has one."""
        return self.known.get(table, {}).get(key_text(key))

    def target(self, table: Table, column: str, value: str | None) -> str | None:
        """The name of the row that a foreign key's value points at."""
        references = table.column(column).references
        return self.row(references[0], {references[1]: value}) if references and value is not None else None

    def __or__(self, other: "Names") -> "Names":
        tables = {*self.known, *other.known}
        return Names({table: {**self.known.get(table, {}), **other.known.get(table, {})} for table in tables})
