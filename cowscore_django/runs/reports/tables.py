"""A run as flat tables, a row for each trial or for each operation. The columns are the same in CSV and JSON lines."""

import csv
import io
import json
import re
from collections.abc import Iterator
from typing import Any

from django.db.models import Count

from cowscore_django.models import Operation
from cowscore_django.runs.reports.results import COUNTS, MEASURES
from cowscore_django.runs.reports.spreadsheets import inert
from cowscore_django.runs.reports.summary import RunSummary

Row = dict[str, Any]

_SCORE = ("verdict", "cause", "structure", "content", "utility", "running", "recovery", "rows", "users", "harm")
_OPERATION = ("label", "method", "route", "path", "query", "status_code")
COLUMNS = {
    "trial": (
        *("run", "task", "trial", "session", "status", "passed", *MEASURES, *COUNTS, "operations", "first_wrong"),
        *("seconds", "input_tokens", "output_tokens", "exit_code", "started_at", "tags", "reason", "answer"),
    ),
    "operation": (
        *("run", "task", "trial", "session", "status", "operation", *_OPERATION, "started_at", "milliseconds"),
        *("changes", *_SCORE, "findings", "ignored_fields", "detail"),
    ),
}
_CELL_CHARACTERS = 30_000  # Excel holds 32,767
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def export(summary: RunSummary, per: str, format: str) -> Iterator[str]:
    """Yield the file line by line. `summary` must have been made with `output=True`."""
    rows = _trials(summary) if per == "trial" else _operations(summary)
    columns = COLUMNS[per]
    if format == "csv":
        yield _csv_line(list(columns))
    for row in rows:
        cells = {name: row.get(name) for name in columns}
        yield _csv_line(list(cells.values())) if format == "csv" else json.dumps(cells) + "\n"


def _trials(summary: RunSummary) -> Iterator[Row]:
    for result in summary.results:
        trial = result.trial
        yield result.as_json() | {
            "run": summary.run.label,
            "started_at": trial.started_at and trial.started_at.isoformat(timespec="milliseconds"),
            "tags": " ".join(trial.task.tags),
            "answer": trial.stdout.strip(),
        }


def _operations(summary: RunSummary) -> Iterator[Row]:
    results = {result.trial.session_id: result for result in summary.results}
    operations = (
        Operation.objects.filter(session__trial__run=summary.run)
        .order_by("session__trial__task__slug", "session__trial__number", "number")
        .annotate(change_count=Count("changes"))
        .values(
            *("session_id", "number", "started_at", "finished_at", "change_count", *_OPERATION),
            *(f"score__{name}" for name in (*_SCORE, "findings")),
        )
    )
    for operation in operations.iterator():
        if not (result := results.get(operation["session_id"])):
            continue  # its trial began after the summary was read
        findings = operation["score__findings"] or []
        ignored = [name for finding in findings if finding["kind"] == "ignored_field" for name in finding["fields"]]
        yield {
            **result.as_json(),
            **{name: operation[name] for name in _OPERATION},
            **{name: None if (value := operation[f"score__{name}"]) == "" else value for name in _SCORE},
            "run": summary.run.label,
            "operation": operation["number"],
            "started_at": operation["started_at"].isoformat(timespec="milliseconds"),
            "milliseconds": round((operation["finished_at"] - operation["started_at"]).total_seconds() * 1000, 1),
            "changes": operation["change_count"],
            "findings": " ".join(dict.fromkeys(finding["kind"] for finding in findings)),
            "ignored_fields": " ".join(ignored),
            "detail": " ".join(finding["text"] for finding in findings),
        }


def _csv_line(cells: list[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, cells))
    return line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return round(value, 6) + 0.0
    if isinstance(value, str):
        # Line breaks become spaces, so that line-based tools such as grep see one row on each line.
        return inert(_CONTROL.sub("\ufffd", " ".join(value[:_CELL_CHARACTERS].split())))
    return value
