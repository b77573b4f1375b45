"""What becomes of a session that closes: it is promoted at once, waits for a person, or is discarded."""

import logging

from django.db import transaction
from django.db.models import F, Q, QuerySet

from cowscore_django.conf import config
from cowscore_django.errors import CowscoreError, NotOpen
from cowscore_django.models import AuditEntry, Review, Session
from cowscore_django.promotion import audit
from cowscore_django.promotion.promote import UNDECIDED, experiment, promote_session
from cowscore_django.reruns import seals
from cowscore_django.sessions import discard_session, get_session
from cowscore_django.signals import session_awaits_review

logger = logging.getLogger("cowscore")


def after_finishing(session: Session) -> None:
    audit.catch_up(session)
    session = get_session(session)
    review = Review.objects.filter(session=session).first()
    forget_unneeded_requests(Session.objects.filter(pk=session.pk))
    if review is None or session.status not in UNDECIDED or experiment(session):
        return
    reason = _why_it_waits(session, review)
    if not reason and review.waiting:
        try:
            promote_session(session, comment="The agent is named in AUTO_PROMOTE.")
        except NotOpen:
            return  # a person was quicker
        except CowscoreError as error:
            reason = str(error)
        except Exception as error:
            logger.exception("Could not promote session %s", session.pk)
            reason = f"Promoting it raised {type(error).__name__}."
    if reason and review.waiting:
        session_awaits_review.send_robust(sender=Session, session=session, reason=reason)


def _why_it_waits(session: Session, review: Review) -> str:
    if review.rejected:
        return "A policy rejected one of its operations."
    if review.to_confirm:
        return "A policy leaves one of its operations to a person."
    if not session.agent or session.agent not in config().auto_promote:
        return "Its agent is not named in AUTO_PROMOTE."
    if session.status not in (Session.Status.FINISHED, Session.Status.SCORED):
        return f"It is {session.status}."
    return ""


def discard(session: Session, by: object, comment: str) -> bool:
    """`discard_session`, with a name for the audit. False if it was discarded already."""
    decider = audit.Decider.of(by, comment)
    with transaction.atomic():
        if Session.objects.select_for_update(no_key=True).get(pk=session.pk).status == Session.Status.DISCARDED:
            return False
        _record_discarding(discard_session(session, decider.comment), decider)
    return True


def after_discarding(session: Session) -> None:
    if not AuditEntry.objects.filter(session_id=session.pk, event=AuditEntry.Event.DISCARDED, number=None).exists():
        _record_discarding(session, audit.Decider(comment=session.reason))
    forget_unneeded_requests(Session.objects.filter(pk=session.pk))


def _record_discarding(session: Session, decider: audit.Decider) -> None:
    audit.catch_up(session)
    review = Review.objects.filter(session=session).first() or Review()
    if decider.name or (review.waiting and not experiment(session)):
        audit.record(session, AuditEntry.Event.DISCARDED, decider, review.summary, review.headline)


def forget_unneeded_requests(sessions: QuerySet[Session]) -> None:
    """Remove the sealed requests of those sessions that no promotion, score or reference can need."""
    unscored = Q(task__isnull=False, status=Session.Status.FINISHED)
    nothing_waits = Q(status__in=UNDECIDED, review__waiting=0, review__audited=F("operation_count")) & ~unscored
    decided = (nothing_waits | Q(status=Session.Status.PROMOTED)) & Q(role=Session.Role.AGENT, references=None)
    seals.forget(sessions.filter(decided | Q(status=Session.Status.DISCARDED)).values_list("pk", flat=True))
