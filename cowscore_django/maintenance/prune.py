"""Delete old sessions, with their journals, scores and whatever they kept aside. The audit trail stays."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from cowscore_django import effects, suites
from cowscore_django.journal.lease import tell_holders
from cowscore_django.models import Operation, Release, Session
from cowscore_django.promotion import audit
from cowscore_django.promotion.promote import UNDECIDED


def prunable(days: float) -> QuerySet[Session]:
    """Discarded ones, and others closed that long ago, less references in use and promotions with effects to send."""
    old = Q(finished_at__lte=timezone.now() - timedelta(days=days)) | Q(status=Session.Status.DISCARDED)
    closed = Session.objects.filter(old, releases__isnull=True).exclude(status=Session.Status.OPEN)
    return closed.exclude(pk__in=suites.needed_sessions())


def awaiting_review(sessions: QuerySet[Session]) -> set[UUID]:
    """Those of them that are in the review queue."""
    audit.catch_up()
    waiting = sessions.filter(review__waiting__gt=0, status__in=UNDECIDED, role=Session.Role.AGENT, trial=None)
    return set(waiting.values_list("pk", flat=True))


def delete_sessions(sessions: QuerySet[Session]) -> list[UUID]:
    """A transaction for each, so that none is long. Returns those that it deleted: one with an outbox stays."""
    audit.catch_up()
    deleted = []
    for session_id, status in list(sessions.values_list("pk", "status")):
        with transaction.atomic():
            # A promotion holds this row until it has committed its outbox, which may be after the list was made.
            found = Session.objects.select_for_update().filter(pk=session_id).values_list("pk").first()
            if not found or Release.objects.filter(session=session_id).exists():
                continue
            effects.forget(session_id)
            Operation.objects.filter(session=session_id).only("pk").delete()
            Session.objects.filter(pk=session_id).only("pk").delete()
        deleted.append(session_id)
        if status == Session.Status.OPEN:
            tell_holders(session_id)
    return deleted
