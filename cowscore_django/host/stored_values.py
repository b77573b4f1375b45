"""Compare journalled values as the host's fields read them. An encrypted field's text changes with every save."""

from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

from cowscore_django.host.models import fields_by_column, model_of
from cowscore_django.rows.tables import Table


def same_to_host(table: Table, column: str, one: str | None, other: str | None) -> bool:
    """Whether two texts of one column are the same value to the host."""
    if one == other or one is None or other is None:
        return one == other
    first = as_host_reads(table, column, one)
    return first is not None and bool(first == as_host_reads(table, column, other))


def as_host_reads(table: Table, column: str, text: str) -> Any:
    """What the field's `from_db_value` makes of a text or binary value. None if it has none, or cannot read this."""
    field, kind = fields_by_column(model_of(table)).get(column), table.column(column).kind
    if field is None or not hasattr(field, "from_db_value") or kind not in ("text", "bytes", "json"):
        return None
    try:
        stored = bytes.fromhex(text[2:]) if kind == "bytes" else text
        return field.from_db_value(stored, field.cached_col, connections[DEFAULT_DB_ALIAS])
    except Exception:  # the host's code, on a value that was encrypted with a key that it no longer has, say
        return None
