"""The audit as CSV or JSON Lines. Its entries were masked when they were written."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from cowscore_django.models import AuditEntry
from cowscore_django.runs.reports.spreadsheets import inert

_COLUMNS = (
    *("at", "event", "agent", "actor", "task", "session", "operation", "request", "summary"),
    *("models", "rulings", "reviewer", "reviewer_key", "comment", "changes"),
)


def _document(entry: AuditEntry) -> dict[str, Any]:
    renamed = {
        "at": entry.at.isoformat(),
        "session": str(entry.session_id),
        "operation": entry.number,
        "models": entry.labels,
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
            "changes": json.dumps(entry.changes, ensure_ascii=False) if entry.changes else "",
        }
        yield _csv_line(document.values())


def _csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue()


FORMATS: dict[str, tuple[str, Callable[[Iterable[AuditEntry]], Iterator[str]]]] = {
    "csv": ("text/csv; charset=utf-8", _csv),
    "jsonl": ("application/x-ndjson", _jsonl),
}
