"""A conflict with names in place of its keys and columns."""

import re
from typing import Any

from django.utils.text import capfirst

from cowscore_django.host.models import model_for_label, model_for_table, table_name
from cowscore_django.promotion.results import Clash
from cowscore_django.promotion.wording.fields import briefly, choice, field_name
from cowscore_django.promotion.wording.names import RowNames, by_key, noun
from cowscore_django.promotion.work import Work
from cowscore_django.redaction import MASK
from cowscore_django.rows.tables import Table

_ROW = re.compile(r"(\w+\.\w+) \((\w+)=([^,()]+)\)")  # as `host.names.row_name` writes it
_VALUE = re.compile(r'\b(\w+_id) "?([0-9a-f-]+)\b"?')
_LOST_PARENT = re.compile(r"refers by (\w+) to a row of (\S+) that")


class ConflictWords:
    def __init__(self, work: Work, names: RowNames) -> None:
        self._work, self._names = work, names

    def row(self, clash: Clash) -> str:
        """Empty for a conflict that is not about one row."""
        if len(clash.key) == 1:
            [(column, value)] = clash.key.items()
            return self._names.target((clash.table, column, str(value))) or by_key(clash.table, [value])
        return by_key(clash.table, clash.key.values()) if clash.table else clash.row

    def field(self, table: str, column: str) -> str:
        return field_name(model_for_table(table), column)

    def value(self, table: str, column: str, value: Any) -> Any:
        """The name of a related row or the label of a choice. Any other value is returned as it is."""
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return ", ".join(value)
        described = self._table(table)
        references = described.column(column).references if described else None
        if references and value not in (None, MASK, "(deleted)"):
            return self._names.target((*references, str(value))) or by_key(references[0], [value])
        return choice(model_for_table(table), column, value) or value

    def sentence(self, clash: Clash) -> str:
        if not (clash.column and clash.table):
            return capfirst(self.prose(clash.detail, clash))
        table, now = self._table(clash.table), self.value(clash.table, clash.column, clash.production)
        words = briefly(table.column(clash.column), now) if table and now == clash.production else now or "none"
        verb = "would now be" if clash.kind == "differs" else "since changed to"
        return f"{self.row(clash)}: {self.field(clash.table, clash.column)} {verb} {words}."

    def prose(self, text: str, clash: Clash | None = None) -> str:
        """A sentence that was written for the command line, with its rows and foreign keys named."""
        if clash and (table := self._table(clash.table)) and clash.kind != "host":  # "host" quotes the app's answer
            text = _LOST_PARENT.sub(lambda match: self._lost_parent(clash, match[1], match[2]), text)
            text = _VALUE.sub(lambda match: self._named_value(table, match), text)
        return _ROW.sub(self._named_row, text)

    def _named_value(self, table: Table, match: re.Match[str]) -> str:
        if not table.column(match[1]).references:
            return match[0]
        return f"{self.field(table.name, match[1])} {self.value(table.name, match[1], match[2])}"

    def _named_row(self, match: re.Match[str]) -> str:
        if (model := model_for_label(match[1])) is None:
            return match[0]
        name = self._names.target((table_name(model), match[2], match[3]))
        words = f"{noun(model, match[1])} {f'“{name}”' if name else match[3]}"
        starts_sentence = not (before := match.string[: match.start()]) or before.endswith(". ")
        return capfirst(words) if starts_sentence else words

    def _lost_parent(self, clash: Clash, column: str, parent: str) -> str:
        key = {name: str(value) for name, value in clash.key.items()}
        name = ""
        for change in self._work.changes:
            if (change.table, change.key) == (clash.table, key) and column in change.after:
                values = change.context | change.after
                name = self._names.pointed_at(self._work.tables[change.table], values, [column]).get(column, "")
        what = noun(model_for_table(parent), parent)
        return f"refers to the {what} “{name}”, which" if name else f"refers to one {what} that"

    def _table(self, name: str) -> Table | None:
        return self._work.tables.get(name)
