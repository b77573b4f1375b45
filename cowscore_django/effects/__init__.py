"""Hold back what an operation aims outside the database."""

from uuid import UUID

from cowscore_django.context import Active


def install() -> None:
    """Put the hooks in place. Called once, from `ready()`."""


def run_pending(active: Active) -> None:
    """Run the background tasks that the operation started. Called after the view, still inside the session."""


def forget(session_id: UUID) -> None:
    """Remove what the session kept aside. Called when it is discarded or pruned."""
