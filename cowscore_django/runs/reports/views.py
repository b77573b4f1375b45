"""What `run`, `report` and `compare` print, here or for the console script."""

from collections.abc import Iterable
from typing import Any

from cowscore_django.output import Output
from cowscore_django.runs.reports import terminal
from cowscore_django.runs.reports.comparison import RunComparison
from cowscore_django.runs.reports.formats import render
from cowscore_django.runs.reports.markdown import comparison_markdown
from cowscore_django.runs.reports.results import UnknownRun, get_run
from cowscore_django.runs.reports.summary import RunSummary
from cowscore_django.runs.reports.tool_surface import ToolSurface
from cowscore_django.runs.reports.unscored import surface_of

Shown = tuple[dict[str, Any], Iterable[str]]  # the JSON, and a file's parts. A table is printed instead


def report(label: str, format: str, per: str, out: Output, most: int = 10) -> Shown:
    try:
        run = get_run(label)
    except UnknownRun:
        if format != "table" or not label.isprintable() or not (surface := surface_of(label)):
            raise
        terminal.show_surface(surface, out, most)
        out.line(f"Tools called: {len(surface.endpoints)}, of which {len(surface.troubled)} with trouble.")
        return surface.as_json(), ()
    if format != "table":
        return {}, render(run, format, per)
    summary = RunSummary(run)
    surface = ToolSurface(summary)
    terminal.show_summary(summary, out)
    terminal.show_surface(surface, out, most)
    return summary.as_json() | surface.as_json(), ()


def compare(a: str, b: str, format: str, out: Output) -> Shown:
    comparison = RunComparison(get_run(a), get_run(b))
    if format != "table":
        return comparison.as_json(), [comparison_markdown(comparison)]
    terminal.show_comparison(comparison, out)
    return comparison.as_json(), ()
