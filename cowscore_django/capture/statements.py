"""The statement log: which SQL ran, for which model, from which line of the host, and what the database said."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import cycle, islice
from typing import Any

from django.db.models import Model

from cowscore_django.capture.callers import caller
from cowscore_django.context import Active, current
from cowscore_django.driver import psycopg
from cowscore_django.host.models import model_for_table
from cowscore_django.host.secrets import holds_keys
from cowscore_django.redaction import MASK, Masker, is_secret_name, is_secret_value

_MOST, _MOST_WITH_ERRORS = 300, 400
_LONGEST_SQL, _MOST_PARAMS, _LONGEST_PARAM = 4000, 60, 200
_TABLE = re.compile(r'\b(?:INTO|UPDATE|FROM|COPY)\s+"?(\w+)', re.IGNORECASE)
_INSERT = re.compile(r"\s*INSERT\s+INTO\s+\S+\s*\(([^)]*)\)", re.IGNORECASE)
_TOKEN = re.compile(r"""%s|'(?:[^']|'')*'|"(\w+)"|::\w+|\b([a-z_]\w*)\b(?!\s*\()""")


class StatementLog:
    """An `execute_wrapper`. Values stay as they are until `masked`, by when the operation's secrets are known."""

    def __init__(self, active: Active) -> None:
        self._active = active
        self._entries: list[dict[str, Any]] = []
        self._unlogged = 0

    def __call__(self, execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: dict[str, Any]) -> Any:
        with self.record(sql if isinstance(sql, str) else None, None if many else params) as entry:
            cursor = context["cursor"].cursor
            if entry["sql"] is None:
                entry["sql"] = text_of(sql, cursor)
            result = execute(sql, params, many, context)
            entry["rows"] = cursor.rowcount
            return result

    @contextmanager
    def record(self, sql: str | None, params: Any = None) -> Iterator[dict[str, Any]]:
        entry = {"sql": sql, "params": params, "rows": -1, "model": self._active.saving}
        self._active.saving = ""
        started = time.perf_counter()
        try:
            yield entry
        except Exception as error:
            entry.update(_describe(error))
            raise
        finally:
            if len(self._entries) < (_MOST_WITH_ERRORS if "error" in entry else _MOST):
                entry["ms"] = round((time.perf_counter() - started) * 1000, 2)
                entry["caller"], entry["origin"] = caller(), self._active.origin
                self._entries.append(entry)
            else:
                self._unlogged += 1

    def masked(self, masker: Masker) -> list[dict[str, Any]]:
        entries = [_masked(entry, masker) for entry in self._entries]
        if self._unlogged:
            entries.append({**entries[0], **_BLANK, "sql": f"-- and {self._unlogged} more statements"})
        return entries


_BLANK = {"params": [], "rows": -1, "model": "", "ms": 0, "caller": "", "origin": ""}


def text_of(query: Any, cursor: Any) -> str:
    if isinstance(query, str):
        return query
    if isinstance(query, bytes):
        return query.decode(errors="replace")
    as_string = getattr(query, "as_string", None) or partial(psycopg.sql.as_string, query)  # the latter: a t-string
    return str(as_string(cursor))


def note_save(sender: type[Model], **kwargs: Any) -> None:
    """
    A `pre_save` receiver: it knows the proxy or child model, where SQL only knows a table. We listen to no delete or
    m2m signal, because any listener turns off Django's fast deletes and adds, in production too.
    """
    if active := current():
        active.saving = sender._meta.label


def _describe(error: Exception) -> dict[str, str]:
    diagnostic = getattr(error, "diag", None) or getattr(error.__cause__, "diag", None)
    if diagnostic is None or not diagnostic.sqlstate:
        return {"error": str(error), "sqlstate": "", "constraint": ""}
    # Not the DETAIL line, which quotes the row.
    return {
        "error": diagnostic.message_primary or "",
        "sqlstate": diagnostic.sqlstate,
        "constraint": diagnostic.constraint_name or "",
    }


def _masked(entry: dict[str, Any], masker: Masker) -> dict[str, Any]:
    sql, model, secret = _study((entry["sql"] or "")[: _LONGEST_SQL * 8])
    params = entry["params"] or ()
    if not isinstance(params, Mapping):
        params = [
            MASK
            if name and isinstance(value, str | bytes | list) and is_secret_value(name, value)
            else _param(value, masker)
            for value, name in islice(zip(params, cycle(secret or ("",))), _MOST_PARAMS)
        ]
    else:
        params = [_param(masker.data(params), masker)]
    shown = {**entry, "sql": masker.text(sql)[:_LONGEST_SQL], "params": params, "model": entry["model"] or model}
    return shown | ({"error": masker.text(entry["error"])[:500]} if "error" in entry else {})


def _param(value: Any, masker: Masker) -> Any:
    if value is None or isinstance(value, int):
        return value
    value = getattr(value, "obj", value)  # psycopg's Jsonb and Binary
    if isinstance(value, bytes | memoryview):
        return f"<{len(value)} bytes>"
    return masker.value(
        masker.text(str(masker.data(value) if isinstance(value, dict | list) else value))[: 10 * _LONGEST_PARAM]
    )[:_LONGEST_PARAM]


@lru_cache(maxsize=256)
def _study(sql: str) -> tuple[str, str, tuple[str, ...]]:
    """The SQL with secret literals masked, its model, and for each placeholder its column, if that may be secret."""
    table = _TABLE.search(sql)
    model = table and model_for_table(table[1])
    insert = _INSERT.match(sql)

    def suspect(name: str) -> str:
        return "" if not is_secret_name(name) else "secret" if table and holds_keys(table[1]) else name

    columns = [suspect(name.strip(' "\n')) for name in insert[1].split(",")] if insert else []
    secret: list[str] = []
    after_secret = ""

    def visit(token: re.Match[str]) -> str:
        nonlocal after_secret
        if name := token[1] or token[2]:
            if name not in ("in", "like", "ilike", "is", "not", "any"):
                after_secret = suspect(name)
        elif token[0] == "%s":
            secret.append(after_secret)
        elif token[0][0] == "'" and (after_secret or any(columns)):
            return f"'{MASK}'"
        return token[0]

    sql = _TOKEN.sub(visit, sql)
    if any(columns):  # by position where every value is a placeholder; otherwise there is no telling
        secret = columns if len(secret) % len(columns) == 0 else ["secret"]
    return sql, model._meta.label if model else "", tuple(secret)
