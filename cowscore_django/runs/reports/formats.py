"""Render a run in one of its file formats, for `report` and for the admin's downloads."""

from collections.abc import Iterable

from cowscore_django.models import Run
from cowscore_django.runs.reports.html import html_report
from cowscore_django.runs.reports.junit import junit
from cowscore_django.runs.reports.markdown import run_markdown
from cowscore_django.runs.reports.summary import RunSummary
from cowscore_django.runs.reports.tables import export


def render(run: Run, format: str, per: str = "trial") -> Iterable[str]:
    summary = RunSummary(run, output=True)
    if format == "html":
        return [html_report(summary)]
    if format == "markdown":
        return [run_markdown(summary)]
    if format == "junit":
        return [junit(summary)]
    return export(summary, per, format)
