"""The settings that a score depends on, and what they come to for each table."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timezone, tzinfo
from functools import cache, partial
from typing import Any, TypeVar

from cowscore_django.equality import Comparator, comparator_for, mode_for
from cowscore_django.host.conventions import (
    BOOKKEEPING,
    UPDATE_STAMP,
    has_delete_mark,
    link_columns,
    soft_delete_columns,
)
from cowscore_django.rows.changes import Values
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Kind, Table
from cowscore_django.scoring.inputs.attempt import Attempt
from cowscore_django.scoring.inputs.traits import Traits

_T = TypeVar("_T")

_CATEGORY = re.compile(r"(\w+_)?(status|state|priority|type|kind|locale)(_id)?")
_RANDOM_SQL = re.compile(r"random|uuid", re.IGNORECASE)
_LITERAL_SQL = re.compile(r"'(.*)'::[\w \[\]\"]+|(-?[\d.]+|true|false)", re.DOTALL)


@dataclass(frozen=True)
class ProductRules:
    """What presets know of their products. Each item is a regular expression, except in `blocks` and `revisions`."""

    blocks: Sequence[Sequence[str]] = ()  # the keys of a JSON object that is a block: its type, its value and its id
    made_up: Sequence[str] = ()  # pieces of a text that mean nothing
    keys: Sequence[str] = ()  # pieces of a text that may be a row's key
    hashes: Sequence[str] = ()  # names of columns
    counters: Sequence[str] = ()
    unix_times: Sequence[str] = ()
    revisions: Sequence[Mapping[str, Any]] = ()  # see `revisions.Revisions`

    @classmethod
    def of(cls, products: Iterable[Mapping[str, Any]]) -> "ProductRules":
        merged: dict[str, list[Any]] = {}
        for name, items in (item for product in products for item in product.items()):
            merged.setdefault(name, []).extend(items)
        return cls(**merged)


@dataclass(frozen=True)
class Rules:
    ignore: Selectors = field(default_factory=Selectors)
    transient: Selectors = field(default_factory=Selectors)
    soft_delete: Selectors = field(default_factory=Selectors)
    compare: Mapping[str, str] = field(default_factory=dict)
    comparators: Mapping[str, Comparator] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)
    zone: tzinfo = timezone.utc  # the host's, for "today"
    off: frozenset[str] = frozenset()  # names from `excuses`
    products: ProductRules = ProductRules()


class Layout:
    """How one table is scored, worked out once."""

    def __init__(self, table: Table, traits: Traits, rules: Rules) -> None:
        self.table, self.traits, self.name = table, traits, table.name
        self.rules = rules
        self.noun = traits.noun or table.label
        self.unscored = rules.ignore | rules.transient | BOOKKEEPING
        self.ignored = self.unscored.table(table)
        sql = {column.name: column.default for column in table.columns if column.default}
        serial = {name for name, text in sql.items() if text == "identity" or text.startswith("nextval(")}
        self.defaults = {name: text for name in sql if (text := _literal(sql[name])) is not None}
        self.random = {name: 0 for name in sql if name not in self.defaults and _RANDOM_SQL.search(sql[name])}
        self.random.update(traits.random)
        self.defaults.update(traits.defaults)

        self.pointers = {column.name: column.references for column in table.columns if column.references}
        made = {*sql, *traits.computed, *traits.secret} - {*self.pointers, *self.defaults}
        self.generated_key = made.intersection(table.key)
        self.natural_key = bool(table.key) and not self.generated_key

        self.skipped = frozenset(
            self.unscored.columns(table)
            | {column.name for column in table.columns if column.generated}
            | {*traits.automatic, *serial.difference(table.key)}
        )
        self.compared = tuple(name for name in table.by_name if name not in self.skipped | self.generated_key)
        self.stamps = tuple(name for name in self.compared if UPDATE_STAMP.fullmatch(name))  # renewed by any save
        self.soft = soft_delete_columns(table, rules.soft_delete)
        self.categories = frozenset(traits.choices) | {
            column.name for column in table.columns if column.kind == "bool" or _CATEGORY.fullmatch(column.name)
        }

        # The columns that identify a many-to-many link. Empty if the rows are not links.
        incidental = {*self.soft, *self.random, *traits.clocks, *traits.secret}
        self.link = link_columns(table, (name for name in self.compared if name not in incidental), traits.generic)

        # The foreign keys of a link, or of a child model to its parent. Soft-deleting their target hides this row too.
        self.owners = {name: to[0] for name, to in self.pointers.items() if name in self.link or name in table.key}

        self.modes = _by_column(table, lambda covers, kind: mode_for(rules.compare, covers, kind))
        whole = {text: function for text, function in rules.comparators.items() if Selectors([text]).table(table)}
        self.row_comparator = next(iter(whole.values()), None)
        self.comparators = _by_column(table, lambda covers, _: comparator_for(rules.comparators, covers))
        self.weight = next((weight for text, weight in rules.weights.items() if Selectors([text]).table(table)), 1.0)

    def field(self, column: str) -> str:
        return self.table.column(column).field or column

    def at_default(self, column: str, text: str | None) -> bool:
        default = self.defaults.get(column)
        return not text if default is None else text == default

    def soft_deleted(self, values: Values) -> bool:
        return has_delete_mark(self.soft, values)


class Layouts(dict[str, Layout]):
    """By table name. An attempt and its reference share one layout: that of the first to describe the table."""

    def __init__(self, rules: Rules, *attempts: Attempt) -> None:
        super().__init__()
        self.rules, self._attempts = rules, attempts

    def of_model(self, name: str, model: str) -> Layout:
        """For a table that an expectation names. If nobody wrote to it, its model's label is all that is known."""
        if not self[name].table.columns and self[name].table.model is None:
            noun = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", model.rpartition(".")[2]).lower()
            self[name] = Layout(Table(name, "", name, (), (), model), Traits(noun=noun), self.rules)
        return self[name]

    def __missing__(self, name: str) -> Layout:
        attempt = next((attempt for attempt in self._attempts if name in attempt.tables), Attempt())
        table = attempt.tables.get(name) or Table(name, "", name, (), ())
        self[name] = Layout(table, attempt.traits.get(name, Traits()), self.rules)
        return self[name]


def _by_column(table: Table, choose: Callable[[Callable[[str], bool], Kind], _T | None]) -> dict[str, _T]:
    """Ask `choose` about each column, giving it a test of whether a selector covers that column."""
    selected = cache(lambda text: Selectors([text]).columns(table))

    def covers(name: str, text: str) -> bool:
        return name in selected(text)

    return {c.name: found for c in table.columns if (found := choose(partial(covers, c.name), c.kind)) is not None}


def _literal(sql: str) -> str | None:
    match = _LITERAL_SQL.fullmatch(sql)
    if not match:
        return None
    return match[1].replace("''", "'") if match[2] is None else {"true": "t", "false": "f"}.get(match[2], match[2])
