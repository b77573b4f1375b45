"""
Delete discarded sessions and old closed ones, with all that they kept aside.

It also expires overdue sessions, and sends promoted effects that a crash left behind. References in use stay.
"""

from argparse import ArgumentParser, Namespace

from cowscore_django import promotion
from cowscore_django.maintenance.prune import awaiting_review, delete_sessions, prunable
from cowscore_django.management.verbs import UsageError
from cowscore_django.models import Session
from cowscore_django.output import Output
from cowscore_django.promotion import audit
from cowscore_django.promotion.decisions import forget_unneeded_requests
from cowscore_django.reruns import seals
from cowscore_django.sessions.lifecycle import expire_overdue


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--days", type=float, default=30, help="keep sessions closed within this many (default: 30)")
    parser.add_argument("--keep-waiting", action="store_true", help="keep sessions whose work awaits review")
    parser.add_argument("--dry-run", action="store_true", help="only count")


def handle(options: Namespace, out: Output) -> None:
    if not 0 <= options.days <= 36500:
        raise UsageError("--days must be between 0 and 36500.")
    expired = 0
    if not options.dry_run:
        expired = expire_overdue()
        audit.catch_up()
        forget_unneeded_requests(Session.objects.all())
        if renewed := seals.renew():
            out.line(f"Requests sealed again under the current SECRET_KEY: {renewed:,}.")
        for error in promotion.release_pending().errors:
            out.warn(error)
    sessions = prunable(options.days)
    waiting = awaiting_review(sessions)
    kept = waiting if options.keep_waiting else set()
    sessions = sessions.exclude(pk__in=kept)
    if options.dry_run:
        deleted = list(sessions.values_list("pk", flat=True))
        out.line(f"Sessions that would be deleted: {len(deleted):,}.")
    else:
        deleted = delete_sessions(sessions)
        out.line(f"Sessions deleted: {len(deleted):,}. Expired: {expired:,}.")
    if lost := len(waiting.intersection(deleted)):
        out.line(f"Of those, with work that awaited review: {lost:,}. --keep-waiting spares such sessions.")
    if kept:
        out.line(f"Kept, because their work awaits review: {len(kept):,}.")
    counts = {"deleted": len(deleted), "expired": expired, "deleted_waiting": lost, "kept_waiting": len(kept)}
    out.json(counts | {"dry_run": options.dry_run})
