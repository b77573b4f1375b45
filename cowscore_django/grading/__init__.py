"""Feed a session's journal to `scoring`, and store the result."""

from typing import Any
from uuid import UUID

from cowscore_django.models import Session


def observe(session: Session) -> Any:
    """Gather what scores and pages need beside the journal. Runs inside the session, at finishing, and only reads."""


def keep(session: Session, observed: Any) -> None:
    """Store what `observe` gathered (None if it could not run). Runs in the transaction that finishes the session."""


def request_score(session_id: UUID) -> None:
    """Score on a Celery worker, or at once without a broker. Runs after that commit, and never raises."""
