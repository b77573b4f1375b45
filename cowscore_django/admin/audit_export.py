"""The audit as CSV or JSON Lines. Its entries were masked when they were written."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

from cowscore_django.models import AuditEntry
from cowscore_django.runs.reports.spreadsheets import inert

_COLUMNS = (
    *("at", "event", "agent", "actor", "task", "session", "operation", "request", "summary"),
    *("models", "rulings", "reviewer", "reviewer_key", "comment", "changes"),
    *("effects", "headline", "asked", "requested_by", "omitted"),
)
_LONGEST_CELL = 130_000  # Python's own CSV reader refuses a cell of more than 131,072 characters
_KEPT_BY_FIRST_RELEASE = 20


def omitted(entry: AuditEntry) -> str:
    """What the entry itself lacks, in a sentence. Empty if it is whole."""
    if entry.effects is not None:
        return ""
    values = (value for change in entry.changes for side in ("before", "after") for value in change[side].values())
    cut = len(entry.changes) >= _KEPT_BY_FIRST_RELEASE or any(str(value).endswith("…") for value in values)
    return (
        "An earlier release wrote this entry, and kept 20 changes at most, with long values cut short." if cut else ""
    )


def _document(entry: AuditEntry) -> dict[str, Any]:
    renamed = {
        "at": entry.at.isoformat(),
        "session": str(entry.session_id),
        "operation": entry.number,
        "models": entry.labels,
        "effects": entry.effects or [],
        "omitted": omitted(entry),
    }
    return {name: renamed[name] if name in renamed else getattr(entry, name) for name in _COLUMNS}


def _jsonl(entries: Iterable[AuditEntry]) -> Iterator[str]:
    return (json.dumps(_document(entry)) + "\n" for entry in entries)


def _csv(entries: Iterable[AuditEntry]) -> Iterator[str]:
    yield _csv_line(_COLUMNS)
    for entry in entries:
        document = _document(entry) | {
            "models": " ".join(entry.labels),
            "rulings": "\n".join("{decision}: {rule}: {reason}".format_map(ruling) for ruling in entry.rulings),
        }
        for name, items in (("changes", entry.changes), ("effects", entry.effects or [])):
            document[name], kept = _fitting(items)
            if kept < len(items):
                note = f"This row has {kept} of {len(items)} {name}; the JSON Lines export has them all."
                document["omitted"] = f"{document['omitted']} {note}".strip()
        yield _csv_line(document.values())


def _fitting(items: list[Any]) -> tuple[str, int]:
    """As many of the first items as one cell can hold, as JSON, and their number."""
    texts = [json.dumps(item, ensure_ascii=False) for item in items]
    kept = sum(size <= _LONGEST_CELL for size in accumulate(len(inert(text)) + 2 for text in texts))
    return f"[{', '.join(texts[:kept])}]" if items else "", kept


def _csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue()


FORMATS: dict[str, tuple[str, Callable[[Iterable[AuditEntry]], Iterator[str]]]] = {
    "csv": ("text/csv; charset=utf-8", _csv),
    "jsonl": ("application/x-ndjson", _jsonl),
}
