import pkgutil
from argparse import Namespace
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from cowscore_django.context import current, outside
from cowscore_django.errors import CowscoreError
from cowscore_django.management import verbs
from cowscore_django.output import Output, plain


def _verbs() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(verbs.__path__) if not module.name.startswith("_")]
    return {name: import_module(f"{verbs.__name__}.{name}") for name in names}


class Command(BaseCommand):
    help = "Load tasks, and open, score, promote and compare agents' sessions."

    def add_arguments(self, parser: CommandParser) -> None:
        choices = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
        for name, verb in _verbs().items():
            text = (verb.__doc__ or "").strip()
            subparser = choices.add_parser(name, help=text.partition("\n")[0].replace("%", "%%"), description=text)
            subparser.add_argument("--json", action="store_true", help="print only JSON on stdout")
            verb.add_arguments(subparser)

    def handle(self, *args: Any, **options: Any) -> None:
        # Django's wrappers end every write with a newline, which would break up tables.
        out = Output(self.stdout._out, self.stderr._out, options["json"])
        try:
            with nullcontext() if current() else outside():  # writable, even in a session server's environment
                status = _verbs()[options["verb"]].handle(Namespace(**options), out)
        except verbs.UsageError as error:
            raise CommandError(plain(error).plain, returncode=2) from error
        except CowscoreError as error:
            out.json({"error": error.code, "detail": str(error)})
            raise CommandError(plain(error).plain) from error
        except DatabaseError as error:
            missing = getattr(error.__cause__, "sqlstate", None) == "42P01"
            hint = " Run `manage.py migrate` first." if missing else ""
            raise CommandError(f"The database said: {str(error).strip().splitlines()[0]}.{hint}") from error
        if status:
            raise SystemExit(status)
