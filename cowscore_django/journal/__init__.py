"""The journal is the truth: a session's operations, changes and effects, stored durably."""

from cowscore_django.journal.reader import Entry, changes_of, read

__all__ = ["Entry", "changes_of", "read"]
