"""Feed a session's journal to `scoring`, and store the result."""

from typing import Any
from uuid import UUID

from cowscore_django.models import Session, Snapshot
from cowscore_django.scoring.names import Names


def observe(session: Session) -> Any:
    """Gather what scores and pages need beside the journal. Runs inside the session, at finishing, and only reads."""


def keep(session: Session, observed: Any) -> None:
    """Store what `observe` gathered (None if it could not run). Runs in the transaction that finishes the session."""


def request_score(session_id: UUID) -> None:
    """Score on a Celery worker, or at once without a broker. Runs after that commit, and never raises."""


def names_for(session: Session) -> Names:
    """The names of the rows that a finished session wrote or pointed at. One query."""
    return Names(Snapshot.objects.filter(session=session).values_list("names", flat=True).first() or {})
