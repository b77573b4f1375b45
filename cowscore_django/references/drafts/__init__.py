"""Turn what a session did into a task file that it would pass, for a person to loosen."""

from cowscore_django.references.drafts.file import draft

__all__ = ["draft"]
