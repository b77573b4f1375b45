"""Delete old sessions, with their journals, scores and whatever they kept aside. The audit trail stays."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from cowscore_django import effects, suites
from cowscore_django.journal.lease import tell_holders
from cowscore_django.models import Operation, Session
from cowscore_django.promotion import audit


def prunable(days: float) -> QuerySet[Session]:
    """Discarded ones, and others closed that long ago, less references in use and promotions with effects to send."""
    old = Q(finished_at__lte=timezone.now() - timedelta(days=days)) | Q(status=Session.Status.DISCARDED)
    closed = Session.objects.filter(old, releases__isnull=True).exclude(status=Session.Status.OPEN)
    return closed.exclude(pk__in=suites.needed_sessions())


def delete_sessions(sessions: QuerySet[Session]) -> int:
    """A transaction for each, so that none is long."""
    audit.catch_up()
    doomed = list(sessions.values_list("pk", "status"))
    for session_id, status in doomed:
        with transaction.atomic():
            effects.forget(session_id)
            Operation.objects.filter(session=session_id).only("pk").delete()
            Session.objects.filter(pk=session_id).only("pk").delete()
        if status == Session.Status.OPEN:
            tell_holders(session_id)
    return len(doomed)
