"""Delete old sessions, with their journals, scores and whatever they kept aside. The audit trail stays."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from cowscore_django import effects, suites
from cowscore_django.journal.lease import tell_holders
from cowscore_django.models import Operation, Release, Session
from cowscore_django.promotion import audit
from cowscore_django.promotion.promote import UNDECIDED

_GRACE = timedelta(hours=1)


def prunable(days: float) -> QuerySet[Session]:
    """Discarded ones, and others closed that long ago, less references in use and promotions with effects to send."""
    old = Q(finished_at__lte=timezone.now() - timedelta(days=days)) | Q(status=Session.Status.DISCARDED)
    closed = Session.objects.filter(old, releases__isnull=True).exclude(status=Session.Status.OPEN)
    # A set-up that has just ended is about to be built on.
    spare = Q(finished_at__lte=timezone.now() - _GRACE) & ~Exists(Session.objects.filter(setup=OuterRef("pk")))
    return closed.filter(~Q(role=Session.Role.SETUP) | spare).exclude(pk__in=suites.needed_sessions())


def awaiting_review(sessions: QuerySet[Session]) -> set[UUID]:
    """Those of them that are in the review queue."""
    _catch_up(sessions)
    waiting = sessions.filter(review__waiting__gt=0, status__in=UNDECIDED, role=Session.Role.AGENT)
    waiting = waiting.filter(trial=None, is_evaluation=None)
    return set(waiting.values_list("pk", flat=True))


def delete_sessions(sessions: QuerySet[Session]) -> list[UUID]:
    """A transaction for each, so that none is long. Returns those that it deleted: one that is in use stays."""
    _catch_up(sessions)
    deleted = []
    for session_id, status in list(sessions.values_list("pk", "status")):
        with transaction.atomic():
            # A promotion holds this row until it has committed its outbox, which may be after the list was made.
            found = Session.objects.select_for_update().filter(pk=session_id).values_list("pk").first()
            in_use = Release.objects.filter(session=session_id), Session.objects.filter(setup=session_id)
            if not found or any(rows.exists() for rows in in_use):
                continue
            effects.forget(session_id)
            Operation.objects.filter(session=session_id).only("pk").delete()
            Session.objects.filter(pk=session_id).only("pk").delete()
        deleted.append(session_id)
        if status == Session.Status.OPEN:
            tell_holders(session_id)
    return deleted


def _catch_up(sessions: QuerySet[Session]) -> None:
    for session_id in audit.behind(sessions):
        audit.read(session_id)
