"""Print the JSON Schema of task files, for an editor."""

import json
from argparse import ArgumentParser, Namespace

from cowscore_django.output import Output


def add_arguments(parser: ArgumentParser) -> None:
    pass


def handle(options: Namespace, out: Output) -> None:
    from cowscore_django.suites.files.schema import json_schema

    out.stdout.write(json.dumps(json_schema(), indent=2) + "\n")
