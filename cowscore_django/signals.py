"""
Django signals for hosts. Each is sent after the commit, with the `Session` model as sender and the keyword `session`.

They are sent with `send_robust`: a receiver that raises is logged, and changes nothing.
"""

from django.dispatch import Signal

__all__ = ["session_awaits_review", "session_promoted", "session_scored"]

session_scored = Signal()
"""A score was stored. Also has `score`."""

session_awaits_review = Signal()
"""A session finished with work that a person has to promote or discard. Also has `reason`, a sentence."""

session_promoted = Signal()
"""Operations reached the real data, once for each step. Also has `operations` (their numbers) and `by`."""
