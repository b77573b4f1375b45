"""Feed a session's journal to `scoring`, and store the result."""

from cowscore_django.grading.assessing import assess
from cowscore_django.grading.dispatch import request_score
from cowscore_django.grading.snapshots import keep, names_for, observe
from cowscore_django.grading.storing import score_session

__all__ = ["assess", "keep", "names_for", "observe", "request_score", "score_session"]
