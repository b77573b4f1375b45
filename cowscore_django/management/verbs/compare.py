"""Compare two runs task by task: B minus A, with a 95% interval, and what regressed."""

from argparse import ArgumentParser, Namespace

from cowscore_django.management.output import Output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="NAME_A", help="the run from before")
    parser.add_argument("b", metavar="NAME_B", help="the run from after")


def handle(options: Namespace, out: Output) -> None:
    from cowscore_django.management.run_output import show_comparison
    from cowscore_django.runs.reports.comparison import RunComparison
    from cowscore_django.runs.reports.results import get_run

    comparison = RunComparison(get_run(options.a), get_run(options.b))
    out.json(comparison.as_json())
    show_comparison(comparison, out)
