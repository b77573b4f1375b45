"""
Work out a host's IGNORE, TRANSIENT and SOFT_DELETE from its journals.

A wrong entry would let a wrong attempt pass, so each rule needs evidence for it and none against it.
"""

from cowscore_django.learning.journals import MOST_SESSIONS, learn
from cowscore_django.learning.proposals import Lesson, Proposal

__all__ = ["MOST_SESSIONS", "Lesson", "Proposal", "learn"]
