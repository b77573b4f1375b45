"""
Delete discarded sessions and old closed ones, with all that they kept aside.

It also expires overdue sessions, and sends promoted effects that a crash left behind. References in use stay.
"""

from argparse import ArgumentParser, Namespace

from cowscore_django import promotion
from cowscore_django.maintenance.prune import delete_sessions, prunable
from cowscore_django.management.output import Output
from cowscore_django.management.verbs import UsageError
from cowscore_django.sessions.lifecycle import expire_overdue


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--days", type=float, default=30, help="keep sessions closed within this many (default: 30)")
    parser.add_argument("--dry-run", action="store_true", help="only count")


def handle(options: Namespace, out: Output) -> None:
    if not 0 <= options.days <= 36500:
        raise UsageError("--days must be between 0 and 36500.")
    if options.dry_run:
        count = prunable(options.days).count()
        out.line(f"Sessions that would be deleted: {count:,}.")
        out.json({"deleted": count, "expired": 0, "dry_run": True})
        return
    expired = expire_overdue()
    for error in promotion.release_pending().errors:
        out.warn(error)
    deleted = delete_sessions(prunable(options.days))
    out.line(f"Sessions deleted: {deleted:,}. Expired: {expired:,}.")
    out.json({"deleted": deleted, "expired": expired, "dry_run": False})
