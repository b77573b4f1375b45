"""Feed a session's journal to `scoring`, and store the result."""

from cowscore_django.scoring.storage.assessment import assess
from cowscore_django.scoring.storage.dispatch import request_score
from cowscore_django.scoring.storage.goals import goal
from cowscore_django.scoring.storage.snapshots import keep, names_for, observe
from cowscore_django.scoring.storage.store import score_session

__all__ = ["assess", "goal", "keep", "names_for", "observe", "request_score", "score_session"]
