"""Read PostgreSQL's text forms: whole rows, and single values as JSON."""

import json
import math
import re
from typing import Any

from cowscore_django.rows.changes import Values
from cowscore_django.rows.tables import Column, Kind, Table

_FIELD = re.compile(r'(?:"((?:[^"]+|"")*)"|([^,)]*))[,)]')
_ARRAY_TOKEN = re.compile(r'[{}]|"((?:[^"\\]|\\.)*)"|([^,{}]+)', re.DOTALL)
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.(\d+))?(\+00)?")


def split_row(text: str) -> list[str | None]:
    """The columns of `row::text`. An empty, unquoted field is NULL."""
    if '"' not in text:
        return [value or None for value in text[1:-1].split(",")]
    return [
        (match[2] or None) if match[1] is None else match[1].replace('""', '"').replace("\\\\", "\\")
        for match in _FIELD.finditer(text, 1)
    ]


def decode(column: Column, text: str | None) -> Any:
    """A value as JSON. What JSON cannot hold exactly (decimals, NaN, bytes) stays text; times are ISO 8601 in UTC."""
    if text is not None and column.kind == "array":
        return _array(column.item_kind or "other", text)
    return _scalar(column.kind, text)


def decode_all(table: Table, values: Values) -> dict[str, Any]:
    return {name: decode(table.column(name), text) for name, text in values.items()}


def _scalar(kind: Kind, text: str | None) -> Any:
    if text is None:
        return None
    try:
        if kind == "int":
            return int(text)
        if kind == "float" and math.isfinite(number := float(text)):
            return number
        if kind == "json":
            return json.loads(text)
    except (ValueError, RecursionError):  # the column had another type when this was written
        return text
    if kind == "bool":
        return text == "t"
    if kind == "datetime" and (match := _TIMESTAMP.fullmatch(text)):
        day, time, fraction, zone = match.groups()
        return f"{day}T{time}{f'.{fraction:0<6}' if fraction else ''}{'+00:00' if zone else ''}"
    return text


def _array(kind: Kind, text: str) -> Any:
    if not text.startswith("{"):  # explicit bounds have no JSON form
        return text
    stack: list[list[Any]] = [[]]
    for token in _ARRAY_TOKEN.finditer(text):
        if token[0] == "{":
            stack.append([])
        elif token[0] == "}":
            finished = stack.pop()
            stack[-1].append(finished)
        elif token[1] is not None:
            stack[-1].append(_scalar(kind, re.sub(r"\\(.)", r"\1", token[1], flags=re.DOTALL)))
        else:
            stack[-1].append(None if token[2] == "NULL" else _scalar(kind, token[2]))
    return stack[0][0]
