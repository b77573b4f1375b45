"""
Feed a session's journal to `scoring`, and store the result.

Every web worker imports this package, and few of them score. So the scorer itself is reached only through
`assessment`, which is imported for the first score.
"""

from cowscore_django.scoring.storage.dispatch import request_score
from cowscore_django.scoring.storage.goals import goal
from cowscore_django.scoring.storage.snapshots import keep, names_for, observe
from cowscore_django.scoring.storage.store import score_session

__all__ = ["goal", "keep", "names_for", "observe", "request_score", "score_session"]
