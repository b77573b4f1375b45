"""
Have a reference's new rows take an attempt's keys, so that whatever the host derives from a key is equal on both sides:
an order's number, a file's folder, a hash. The reference's later requests quote its own keys, so they are rewritten.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from cowscore_django.reruns.recording import Recording
from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.tables import Table

Keys = Mapping[tuple[str, str], str]  # the new key, by table and old key

_GLOBAL_ID = re.compile(r"[A-Za-z0-9+/]{7,}={0,2}")  # Relay's: "Product:41", in base64


class Ambiguous(Exception):
    """A request has a number that is both a new row's key and something else."""


def rekeyed(
    recording: Recording, changes: Sequence[RowChange], tables: Mapping[str, Table], keys: Keys, earlier: Keys
) -> tuple[Recording, list[RowChange]]:
    """One request and its changes, under `keys`. `earlier` are those of rows that earlier requests made."""
    meant: dict[str, set[str | None]] = {}  # by each value that the changes hold: the new keys that it stands for
    for change in changes:
        for name, text in (change.context | change.after | change.key).items():
            new = earlier.get((_target(tables[change.table], name), text or ""))
            if text and (new or name not in change.context):
                meant.setdefault(text, set()).add(new)
    swaps, path_only = {}, {}
    for (_, old), new in earlier.items():
        if not old.isdecimal() or meant.get(old) == {new}:
            swaps[old] = new
        elif new in meant.get(old, ()):
            raise Ambiguous
        elif old not in meant:
            path_only[old] = new
    draws = {old: new for (_, old), new in keys.items() if not old.isdecimal()}
    recording = replace(
        recording,
        path_info=_swapped(recording.path_info, path_only | swaps),
        meta=recording.meta | {"QUERY_STRING": _swapped(recording.meta.get("QUERY_STRING", ""), swaps)},
        body=_swapped(recording.body.decode("latin-1"), swaps).encode("latin-1"),
        draws={name: [draws.get(value, value) for value in values] for name, values in recording.draws.items()},
    )
    return recording, [_with_keys(change, tables[change.table], keys) for change in changes]


def _target(table: Table, column: str) -> str:
    """The table whose key the column holds, or ""."""
    references = table.column(column).references
    return references[0] if references else table.name if table.key == (column,) else ""


def _with_keys(change: RowChange, table: Table, keys: Keys) -> RowChange:
    def moved(values: Values) -> Values:
        return {name: keys.get((_target(table, name), text or ""), text) for name, text in values.items()}

    return replace(change, key=moved(change.key), after=moved(change.after))


def _swapped(text: str, swaps: Mapping[str, str]) -> str:
    if not swaps:
        return text

    def global_id(found: re.Match[str]) -> str:
        with suppress(ValueError):
            kind, _, key = b64decode(found[0], validate=True).decode("ascii").partition(":")
            if kind.isidentifier() and key in swaps:
                return b64encode(f"{kind}:{swaps[key]}".encode()).decode()
        return found[0]

    text = _GLOBAL_ID.sub(global_id, text)
    # Only those that occur: compiling thousands of keys for each request took minutes.
    if not (whole := "|".join(re.escape(old) for old in swaps if old in text)):
        return text
    return re.sub(rf"(?:(?<![\w.-])|(?<=%2F))(?:{whole})(?![\w-]|\.\d)", lambda key: swaps[key[0]], text)
