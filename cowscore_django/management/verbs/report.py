"""Show or export a run: its scores, and the endpoints that cost it most."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cowscore_django.errors import CowscoreError
from cowscore_django.management.output import Output
from cowscore_django.management.verbs import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("label", metavar="NAME")
    parser.add_argument("--format", choices=["table", "csv", "jsonl", "html", "junit"], default="table")
    parser.add_argument("--per", choices=["trial", "operation"], help="what a row of csv or jsonl is (default trial)")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write here, not to stdout")


def handle(options: Namespace, out: Output) -> None:
    from cowscore_django.management import run_output
    from cowscore_django.runs.reports.formats import render
    from cowscore_django.runs.reports.results import get_run
    from cowscore_django.runs.reports.summary import RunSummary
    from cowscore_django.runs.reports.tool_surface import ToolSurface

    if options.per and options.format not in ("csv", "jsonl"):
        raise UsageError("--per applies only to --format csv and jsonl.")
    if options.format == "table" and options.output:
        raise UsageError("--output needs --format csv, jsonl, html or junit.")
    if options.format != "table" and options.json:
        raise UsageError("Give either --json or --format.")
    run = get_run(options.label)
    if options.format == "table":
        summary = RunSummary(run)
        surface = ToolSurface(summary)
        out.json(summary.as_json() | surface.as_json())
        run_output.show_summary(summary, out)
        run_output.show_surface(surface, out)
        return
    parts = render(run, options.format, options.per or "trial")
    if not options.output:
        out.stdout.writelines(parts)
        return
    try:
        with options.output.open("w", encoding="utf-8", newline="") as file:
            file.writelines(parts)
    except OSError as error:
        raise CowscoreError(f"{options.output} cannot be written: {error.strerror}.") from error
    out.line(f"Wrote {options.output}")
