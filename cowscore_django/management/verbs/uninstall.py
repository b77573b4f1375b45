"""
Remove cowscore from the database: triggers, tables, permissions and content types.

Every session, task and score is deleted. Afterwards, take the two lines out of the settings.
"""

import sys
from argparse import ArgumentParser, Namespace

from django.apps import apps
from django.core.management import call_command
from django.db import connection

from cowscore_django.capture import triggers
from cowscore_django.errors import BadRequest, Busy
from cowscore_django.journal.lease import tell_holders
from cowscore_django.models import Release
from cowscore_django.output import Output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--keep-journal", action="store_true", help="remove only the triggers; `migrate` restores them")
    parser.add_argument("--noinput", "--no-input", "--yes", action="store_true", help="do not ask, even at a terminal")


def handle(options: Namespace, out: Output) -> None:
    has_tables = Release._meta.db_table in connection.introspection.table_names()
    if has_tables and not options.keep_journal:
        if Release.objects.exists():
            raise BadRequest("Some promoted effects are not sent yet. Run `cowscore prune` first.")
        if sys.stdin.isatty() and not (options.noinput or out.as_json):
            out.line("This deletes every session, task, score and audit entry.")
            if input("Type 'yes' to go on: ").strip() != "yes":
                raise BadRequest("Nothing was removed.")
    tell_holders(None)
    if triggers.exist(connection) and (locked := triggers.uninstall(connection.connection)):
        raise Busy(f"{', '.join(locked)} stayed locked. Run this again when it is quieter.")
    if options.keep_journal:
        out.line("The triggers are removed. Sessions cannot write until the next `migrate`.")
    else:
        call_command("migrate", "cowscore", "zero", verbosity=0, skip_checks=True)
        if apps.is_installed("django.contrib.contenttypes"):
            apps.get_model("contenttypes", "ContentType")._default_manager.filter(app_label="cowscore").delete()
        out.line("cowscore is gone from the database. Now take it out of INSTALLED_APPS and MIDDLEWARE.")
    out.json({"triggers": "removed", "tables": "kept" if options.keep_journal else "removed"})
