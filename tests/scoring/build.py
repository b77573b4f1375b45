"""Write journals for the scorer by hand: `play` runs writes against rows in memory, as the triggers would see them."""

import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Column, Table
from cowscore_django.scoring.inputs.attempt import Attempt, Step
from cowscore_django.scoring.inputs.names import Names

START = datetime(2026, 3, 2, 12, tzinfo=timezone.utc)
LATER = START + timedelta(days=30)


def table(label, key=("id",), generated=True, **columns):
    """A column is given by its kind, or as ">table" for a foreign key. The key comes for free."""
    name = label.rpartition(".")[2].lower()
    described = (
        []
        if "id" in columns or key != ("id",)
        else [Column("id", "bigint", "int", default="identity" if generated else None)]
    )
    for column, kind in columns.items():
        if kind.startswith(">"):
            target, _, to = kind[1:].partition(".")
            described.append(
                Column(column, "bigint", "int", field=column.removesuffix("_id"), references=(target, to or "id"))
            )
        else:
            described.append(Column(column, kind, kind, item_kind="text" if kind == "array" else None, field=column))
    return Table(name, "public", name, tuple(described), key, label)


def text(value):
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "t" if value else "f"
    if isinstance(value, datetime):
        return value.isoformat(" ").replace("+00:00", "+00")
    return json.dumps(value) if isinstance(value, dict | list) else str(value)


def put(table, **values):
    """Insert the row, or update it if its key is taken."""
    return table, values, False


def drop(table, **key):
    return table, key, True


class Op:
    """Writes, and any of `Step`'s fields."""

    def __init__(self, *writes, **request):
        self.writes, self.request = writes, request


@dataclass
class World:
    tables: list
    base: list = field(default_factory=list)
    traits: dict = field(default_factory=dict)
    names: dict = field(default_factory=dict)

    def play(self, *operations, at=START, **request):
        """Each operation is an `Op`, or one write."""
        tables = {table.name: table for table in self.tables}
        rows = {}
        for write in self.base:
            _apply(tables, rows, *write)
        steps = []
        for number, operation in enumerate(operations, 1):
            operation = operation if isinstance(operation, Op) else Op(operation)
            changes = [_apply(tables, rows, *write) for write in operation.writes]
            moment = at + timedelta(milliseconds=number)
            steps.append(Step(number, moment, moment, changes, **{"label": "step", **request, **operation.request}))
        return Attempt(steps, tables, self.traits, Names(self.names))


def _apply(tables, rows, name, values, deleted):
    table, values = tables[name], {column: text(value) for column, value in values.items()}
    key = {column: values[column] for column in table.key}
    place = (name, *key.values())
    if deleted:
        return RowChange(name, "delete", key, rows.pop(place), {})
    old = rows.get(place)
    new = rows[place] = (old or dict.fromkeys(table.by_name)) | values
    if old is None:
        return RowChange(name, "insert", key or new, {}, new)
    after = {column: value for column, value in new.items() if old[column] != value}
    context = {column: value for column, value in new.items() if column not in after}
    return RowChange(name, "update", key, {column: old[column] for column in after}, after, context)


def verdicts(result):
    return [judgement.verdict for judgement in result.operations.values()]


def counts(result):
    figures = result.figures
    return figures.matched, figures.wrong, figures.missing, figures.extra


def kinds(result, number):
    return [found["kind"] for found in result.operations[number].findings]
