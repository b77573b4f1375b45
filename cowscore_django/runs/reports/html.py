"""One HTML file with a whole run in it. It has no script, loads nothing, and needs neither the admin nor TEMPLATES."""

from pathlib import Path

from django.template import Context, Engine
from django.utils.safestring import mark_safe

from cowscore_django.models import OperationScore
from cowscore_django.runs.reports.summary import RunSummary
from cowscore_django.runs.reports.template_context import ReportLinks, run_context

_PACKAGE = Path(__file__).parents[2]
_SHEETS = ("report.css", "admin.css", "runs.css")


def html_report(summary: RunSummary) -> str:
    """`summary` must have been made with `output=True`."""
    library = {"cowscore_admin": "cowscore_django.templatetags.cowscore_admin"}
    engine = Engine(dirs=[str(_PACKAGE / "templates")], libraries=library)
    css = "\n".join((_PACKAGE / "static" / "cowscore" / name).read_text(encoding="utf-8") for name in _SHEETS)
    links = ReportLinks(
        trial=lambda trial: f"#trial-{trial.pk}", operation=lambda session, number: f"#op-{session}-{number}"
    )
    context = run_context(summary, links) | {"css": mark_safe(css), "details": _details(summary)}
    return engine.get_template("cowscore/runs/report.html").render(Context(context))


def _details(summary: RunSummary) -> list[dict[str, object]]:
    """
    Each trial with the operations that went wrong. Request bodies and rows are left out, because the file is meant to
    be shared.
    """
    faults: dict[object, list[OperationScore]] = {}
    scores = OperationScore.objects.filter(operation__session__trial__run=summary.run).exclude(cause="")
    shown = (f"operation__{name}" for name in ("session_id", "number", "method", "path", "status_code"))
    for score in scores.select_related("operation").only("verdict", "cause", "findings", *shown):
        faults.setdefault(score.operation.session_id, []).append(score)
    return [
        {"result": result, "faults": sorted(faults.get(result.trial.session_id, []), key=lambda s: s.operation.number)}
        for result in summary.results
    ]
