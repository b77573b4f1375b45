"""Load tasks from YAML or JSON files: all of them, or none.

A task with a known slug is updated. Sessions that are open keep the task as it was when they opened.
"""

from argparse import ArgumentParser, Namespace

from django.template.defaultfilters import pluralize

from cowscore_django import suites
from cowscore_django.output import Output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a task file of at most 1 MB, a folder of them, or preset:plane"
    )


def handle(options: Namespace, out: Output) -> None:
    loaded = suites.load(options.files)
    out.json(
        {"tasks": [{"slug": each.task.slug, "action": each.action, "source": each.task.source} for each in loaded]}
    )
    out.table(("task", "", "from"), ((each.task.slug, each.action, each.task.source) for each in loaded))
    out.line(f"Loaded {len(loaded)} task{pluralize(loaded)}. `cowscore check` tries them on today's data.")
