"""Compare two runs: their pass rates by a paired test, their scores, and what regressed."""

from argparse import ArgumentParser, Namespace

from cowscore_django.output import Output
from cowscore_django.runs import options as shared


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_compare_options(parser)


def handle(options: Namespace, out: Output) -> int | None:
    from cowscore_django.runs.reports import views

    shared.check_format(options)
    document, parts = views.compare(options.a, options.b, options.format, out)
    out.json(document)
    if options.format != "table":
        shared.write_file(parts, options, out)
    return shared.compare_status(document, options, out)
