"""What the journal knows about a table. A session stores this, so its changes stay readable after a migration."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

Kind = Literal[
    "bool", "int", "float", "decimal", "text", "uuid", "bytes", "json", "date", "time", "datetime", "array", "other"
]


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # as SQL spells it, without length or precision
    kind: Kind
    item_kind: Kind | None = None  # of an array's items
    field: str | None = None  # the model field's name: "state" for the column "state_id"
    default: str | None = None  # the database's own default, as SQL; "identity" for an identity column
    generated: bool = False
    references: tuple[str, str] | None = None  # table and column, from a constraint or from the model


@dataclass(frozen=True)
class Table:
    name: str  # qualified only when its schema is off the search path; a partition goes by its root
    schema: str
    relname: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]  # empty when there is none: the whole row then identifies it
    model: str | None = None  # "tracker.Issue"
    aliases: tuple[str, ...] = ()  # other selectors for it: proxies, and "tracker.Issue.labels" for a link table

    def __hash__(self) -> int:
        """A table is a cache's key for every row that goes by, so this must not walk its columns."""
        return hash((self.name, len(self.columns)))

    def __eq__(self, other: object) -> bool:
        """Nor must this: each reading of a session makes new, equal tables."""
        return isinstance(other, Table) and self._text == other._text

    @cached_property
    def _text(self) -> str:
        return repr(self)

    @cached_property
    def by_name(self) -> Mapping[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def label(self) -> str:
        return self.model or self.name

    def column(self, name: str) -> Column:
        """The column, or a plain-text stand-in for one that a migration has since dropped."""
        return self.by_name.get(name) or Column(name, "text", "text")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Table":
        columns = tuple(
            Column(**{**column, "references": column["references"] and tuple(column["references"])})
            for column in data["columns"]
        )
        return cls(**{**data, "columns": columns, "key": tuple(data["key"]), "aliases": tuple(data["aliases"])})
