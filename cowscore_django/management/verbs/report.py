"""Show or export a run: its scores, and the tools or endpoints that cost it most."""

from argparse import ArgumentParser, Namespace

from cowscore_django.output import Output
from cowscore_django.runs import options as shared


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_report_options(parser)


def handle(options: Namespace, out: Output) -> None:
    from cowscore_django.runs.reports import views

    shared.check_format(options)
    document, parts = views.report(options.label, options.format, options.per or "trial", out)
    out.json(document)
    if options.format != "table":
        shared.write_file(parts, options, out)
