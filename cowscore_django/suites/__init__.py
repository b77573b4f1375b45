"""Task files: their schema, loading, expectations, and which sessions are a task's references."""

from collections.abc import Iterable
from os import PathLike

from cowscore_django.suites.evaluation import evaluate
from cowscore_django.suites.freezing import freeze
from cowscore_django.suites.goals import goal
from cowscore_django.suites.staleness import staleness
from cowscore_django.suites.standing import Standing, needed_sessions, references, references_of
from cowscore_django.suites.storing import Loaded, as_yaml, get_task

__all__ = [
    "Loaded",
    "Standing",
    "as_yaml",
    "evaluate",
    "freeze",
    "get_task",
    "goal",
    "load",
    "load_text",
    "needed_sessions",
    "references",
    "references_of",
    "staleness",
]


def load(paths: Iterable[str | PathLike[str]]) -> list[Loaded]:
    """Load files, or the files in folders. Raises TaskError, and loads nothing, if any has a problem."""
    from cowscore_django.suites import loading  # pydantic and PyYAML stay out of a web worker's start-up

    return loading.load(paths)


def load_text(text: str, name: str = "<text>") -> list[Loaded]:
    from cowscore_django.suites import loading

    return loading.load_text(text, name)
