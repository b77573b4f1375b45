"""One column and its value, as a person reads them."""

import json
from typing import Any

from django.utils.text import Truncator

from cowscore_django.host.conventions import CREATION_TIME, UPDATE_STAMP
from cowscore_django.host.models import Model, fields_by_column
from cowscore_django.redaction import MASK
from cowscore_django.rows.tables import Column

_LONGEST = 70
_UNQUOTED = ("int", "float", "decimal", "date", "time")


def field_name(model: Model | None, column: str) -> str:
    """The verbose name, in the middle of a sentence."""
    field = fields_by_column(model).get(column)
    name = str(field.verbose_name) if field else column.replace("_", " ")
    return name.lower() if name.istitle() else name


def choice(model: Model | None, column: str, value: Any) -> str:
    """The label of a value that is one of its field's choices. Otherwise empty."""
    choices = getattr(fields_by_column(model).get(column), "flatchoices", ())
    return next((str(label) for stored, label in choices if value is not None and str(stored) == str(value)), "")


def is_stamp(column: Column) -> bool:
    """Whether the column records when, or by whom, its row was saved."""
    named = UPDATE_STAMP.fullmatch(column.name) or CREATION_TIME.fullmatch(column.name) or column.field == "created_by"
    return bool(named and (column.kind == "datetime" or column.references))


def briefly(column: Column, value: Any) -> str:
    """A masked value, short enough for a sentence. Free text is quoted, so that it cannot pass for our own words."""
    if value is None or value in ("", [], {}):
        return "none" if value is None else "empty"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value == MASK or column.kind in _UNQUOTED:
        return str(value)
    if column.kind == "datetime":
        return f"{value[:16].replace('T', ' ')}{' UTC' if value.endswith('+00:00') else ''}"
    if column.kind == "uuid":
        return f"{value[:8]}…"
    if not isinstance(value, str):
        return Truncator(json.dumps(value, ensure_ascii=False)).chars(_LONGEST)
    return f"“{Truncator(' '.join(value[: 10 * _LONGEST].split())).chars(_LONGEST)}”"
