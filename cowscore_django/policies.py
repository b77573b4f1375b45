"""Judge an operation's changes by the POLICIES setting."""

from cowscore_django.context import Draft


def judge(draft: Draft) -> None:
    """Set `draft.rulings` and `draft.decision`. Called inside the session, once the draft has all its changes."""
