"""Selectors name tables and columns: "app.Model", "app.Model.field", "*.field", or a table by its own name."""

from collections.abc import Iterable

from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Table


class Selectors:
    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.texts = tuple(texts)
        self._folded = frozenset(text.lower() for text in self.texts)

    def __bool__(self) -> bool:
        return bool(self.texts)

    def __or__(self, other: "Selectors") -> "Selectors":
        return Selectors(self.texts + other.texts)

    def __repr__(self) -> str:
        return f"Selectors({list(self.texts)})"

    def table(self, table: Table) -> bool:
        """Whether the whole table is selected."""
        return not self._folded.isdisjoint(_names(table))

    def columns(self, table: Table) -> frozenset[str]:
        """The selected columns: all of them when the whole table is selected."""
        if not self._folded:
            return frozenset()
        if self.table(table):
            return frozenset(table.by_name)
        owners = {"*", *_names(table)}
        named = {name for owner, _, name in (text.rpartition(".") for text in self._folded) if owner in owners}
        return frozenset(c.name for c in table.columns if c.name.lower() in named or (c.field or "").lower() in named)

    def covers(self, table: Table, change: RowChange) -> bool:
        """Whether nothing is left of the change once the selected table or columns are taken out."""
        if self.table(table):
            return True
        return change.action == "update" and bool(change.after) and self.columns(table).issuperset(change.after)


def _names(table: Table) -> set[str]:
    return {name.lower() for name in (table.name, table.label, *table.aliases)}
