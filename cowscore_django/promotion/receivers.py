"""Listen for sessions that close. Imported by `ready()`."""

from typing import Any

from django.dispatch import receiver

from cowscore_django.models import SealedRequest, Session
from cowscore_django.promotion import decisions
from cowscore_django.sessions.events import session_discarded, session_finished
from cowscore_django.signals import session_scored


@receiver(session_finished)
def _finished(session: Session, **kwargs: Any) -> None:
    decisions.after_finishing(session)


@receiver(session_discarded)
def _discarded(session: Session, **kwargs: Any) -> None:
    decisions.after_discarding(session)


@receiver(session_scored)
def _scored(session: Session, **kwargs: Any) -> None:
    if SealedRequest.objects.filter(operation__session=session.pk).exists():
        decisions.forget_unneeded_requests(Session.objects.filter(pk=session.pk))
