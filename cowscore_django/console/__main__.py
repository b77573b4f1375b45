"""Evaluate agents on a site that runs cowscore-django. It needs the site's address, and its key in COWSCORE_API_KEY."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from cowscore_django.console import reports, run, wrapper
from cowscore_django.console.sites import add_site_options
from cowscore_django.errors import CowscoreError
from cowscore_django.output import Output, UsageError, plain
from cowscore_django.runs import options as shared

_VERBS = {
    "run": ("Run an agent on tasks, each trial in a session of its own.", shared.add_run_options, run.handle),
    "compare": ("Compare two runs, and fail on a regression.", shared.add_compare_options, reports.compare),
    "report": ("Show or export a run.", shared.add_report_options, reports.report),
    "mcp": (wrapper.SUMMARY, wrapper.add_options, wrapper.handle),
}


def main(arguments: Sequence[str] | None = None) -> int:
    os.environ.pop("DJANGO_SETTINGS_MODULE", None)  # a CI job may have it, and not the project
    parser = ArgumentParser(prog="cowscore", description=__doc__, epilog="For the other verbs: manage.py cowscore")
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
    for name, (text, add_options, _) in _VERBS.items():
        verb = verbs.add_parser(name, help=text, description=text)
        verb.add_argument("--json", action="store_true", help="print only JSON on stdout")
        add_site_options(verb)
        add_options(verb)
    options = parser.parse_args(arguments)
    out = Output(sys.stdout, sys.stderr, options.json)
    try:
        return _VERBS[options.verb][2](options, out) or 0
    except (UsageError, CowscoreError) as error:
        if isinstance(error, CowscoreError):
            out.json({"error": error.code, "detail": str(error)})
        out.errors.print(plain(f"cowscore: {error}"), soft_wrap=True)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return shared.INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
