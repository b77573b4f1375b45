"""
What an operation meant by a write, going by its request and its statement log. The journal's rows cannot tell:
"set it to 9" and "take 1 from 10" leave the same change.
"""

import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from functools import cached_property, lru_cache
from typing import Any, Literal
from urllib.parse import parse_qsl

from cowscore_django.conf import config
from cowscore_django.host.conventions import BOOKKEEPING
from cowscore_django.host.models import fields_by_column, model_of, stamp_columns
from cowscore_django.host.stored_values import same_to_host
from cowscore_django.models import Operation
from cowscore_django.protocols.messages import leaves
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Column, Table
from cowscore_django.scoring.inputs.attempt import words

# "added": `n = n + 1`. "computed": any other use of the old value, such as `n = n * 2`, or `… WHERE n > 0`.
Arithmetic = Literal["", "added", "computed"]

NUMBERS = ("int", "decimal", "float")

_UPDATE = re.compile(r"\b(?:UPDATE|INTO)\s+(?:ONLY\s+)?(?:\w+\.)?(\w+)\b.*?\bSET\b(.*)", re.IGNORECASE | re.DOTALL)
_WHERE = re.compile(r"\bWHERE\b(.*?)(?:\bRETURNING\b|\bORDER BY\b|$)", re.IGNORECASE | re.DOTALL)
_AMOUNT = r"-?(?:%s|%\w+s|[\d.]+|excluded\.\w+)(?:::\w+)?"
_ONE_COLUMN = re.compile(r"\s*SELECT (?:DISTINCT )?\w+\.\w+(?: AS \w+)? FROM ", re.IGNORECASE)


class Intent:
    def __init__(self, operation: Operation) -> None:
        self.operation = operation

    def chosen(self, table: Table, change: RowChange) -> frozenset[str]:
        """The columns whose new values the request itself gave, as opposed to those that the host worked out."""
        if change.derived or change.origin:
            return frozenset()
        gave = self._request_gave if self.operation.method else self._code_gave
        return frozenset(
            name
            for name, text in change.after.items()
            if gave(table, table.column(name), text)
            and not (change.action == "update" and same_to_host(table, name, change.before.get(name), text))
            and not (change.action == "update" and self.arithmetic(table, name))
        )

    def arithmetic(self, table: Table, column: str) -> Arithmetic:
        """Whether a statement worked the column's new value out from its old one, as `F()` does."""
        found = {_arithmetic(sql, table.relname, column) for sql, _ in self._statements}
        return "computed" if "computed" in found else "added" if "added" in found else ""

    def names(self, field: str) -> bool:
        """Whether the request has an argument for this field, as `label_ids` is for `labels`."""
        return any(given == words(field) for given, _ in self._arguments)

    def went_through_set(self, table: Table, owner_column: str, member_column: str, owner: str) -> bool:
        """
        Whether it cleared all of one owner's links, or listed them before it wrote any. That is what `clear()` and
        `set()` do, and what `add()` and `remove()` have no need to.
        """
        writes = re.compile(rf"\s*(INSERT INTO|DELETE FROM|UPDATE) (\w+\.)?{re.escape(table.relname)}\b", re.IGNORECASE)
        last = max((place for place, (sql, _) in enumerate(self._statements) if writes.match(sql)), default=-1)
        for sql, params in self._statements[: last + 1]:
            if (where := _WHERE.search(sql)) and (writes.match(sql) or _ONE_COLUMN.match(sql)):
                tested = set(re.findall(rf"\b{re.escape(table.relname)}\.(\w+)", where[1]))
                if owner_column in tested and member_column not in tested and owner in map(str, params):
                    return True
        return False

    def _request_gave(self, table: Table, column: Column, text: str | None) -> bool:
        """A number must be there in full: {"stock": -1} names the column, but the host did the sum."""
        wanted = words(column.field or column.name)
        return any(
            (given == wanted and column.kind not in NUMBERS) or _is_value(column, text, value)
            for given, value in self._arguments
            if given & wanted
        )

    def _code_gave(self, table: Table, column: Column, text: str | None) -> bool:
        """An `operation()` block has no arguments, so whatever a form could have set is taken as its choice."""
        field = fields_by_column(model_of(table)).get(column.name)
        automatic = BOOKKEEPING.columns(table) | stamp_columns(table)
        return bool(field and field.editable and column.name not in automatic and not config().unscored.table(table))

    @cached_property
    def _arguments(self) -> list[tuple[frozenset[str], Any]]:
        """The words in each argument's name, and its value. A form's prefix, as in "form-0-title", is left out."""
        exchange = self.operation.as_exchange()
        if not self.operation.method or exchange.is_safe:
            return []
        given = [*leaves(exchange.arguments), *parse_qsl(self.operation.query)]
        return [(words(re.sub(r".*-\d+-", "", name)), value) for name, value in given]

    @cached_property
    def _statements(self) -> list[tuple[str, list[Any]]]:
        return [(s["sql"].replace('"', ""), s.get("params", [])) for s in self.operation.statements if "error" not in s]


def _is_value(column: Column, text: str | None, value: Any) -> bool:
    if text is None or column.kind not in NUMBERS:
        return text == (None if value is None else str(value))
    try:
        return Decimal(text) == Decimal(str(value))
    except InvalidOperation:
        return False


@lru_cache(maxsize=1024)
def _arithmetic(sql: str, table: str, column: str) -> Arithmetic:
    update = _UPDATE.search(sql)
    if not update or update[1] != table:
        return ""
    old = rf"(?<![\w.])(?!excluded\.)(?:\w+\.)?{re.escape(column)}\b"
    for assignment in _assignments(update[2]):
        target, _, value = assignment.partition("=")
        # bulk_update() writes CASE … END, at times with the old value for the rows that it does not list.
        value = re.sub(rf"\bELSE {old} END", "", value, flags=re.IGNORECASE)
        if target.strip() == column and re.search(old, value, re.IGNORECASE):
            plain = re.sub(r"[()\s]", "", value)
            own = rf"(?:coalesce)?(?:\w+\.)?{re.escape(column)}(?:,{_AMOUNT})?"
            is_sum = re.fullmatch(rf"(?:{_AMOUNT}\+)?{own}(?:[+-]{_AMOUNT})*", plain, re.IGNORECASE)
            where = _WHERE.search(update[2])
            return "added" if is_sum and not (where and re.search(old, where[1], re.IGNORECASE)) else "computed"
    return ""


def _assignments(sql: str) -> Iterator[str]:
    """Split what follows SET at its commas, but not at those inside brackets or quotes."""
    depth = start = 0
    for token in re.finditer(r"'[^']*'|[(),;]|\b(?:WHERE|FROM|RETURNING)\b", sql, re.IGNORECASE):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0 and token[0][0] not in "'()":
            yield sql[start : token.start()]
            if token[0] != ",":
                return
            start = token.end()
    yield sql[start:]
