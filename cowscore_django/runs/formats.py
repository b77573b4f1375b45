"""The files that a run can become, for `report` and for the admin's downloads."""

from collections.abc import Iterable

from cowscore_django.models import Run
from cowscore_django.runs.exports import export
from cowscore_django.runs.junit import junit
from cowscore_django.runs.sharing import html_report
from cowscore_django.runs.summary import Summary


def render(run: Run, format: str, per: str = "trial") -> Iterable[str]:
    summary = Summary(run, output=True)
    if format == "html":
        return [html_report(summary)]
    if format == "junit":
        return [junit(summary)]
    return export(summary, per, format)
