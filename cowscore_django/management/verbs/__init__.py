"""
One module for each verb of `manage.py cowscore`, found by its name. A verb has:

- a docstring, whose first line is its help;
- `add_arguments(parser)`; `--json` is added for it;
- `handle(options, out)`, which returns an exit status or None. It raises CowscoreError to refuse (exit 1), and
  `UsageError` for wrong usage (exit 2).

Every verb is imported for every call, so heavy imports go inside `handle`.
"""

from cowscore_django.output import UsageError

__all__ = ["UsageError"]
