"""Task files: their schema, loading, expectations, and which sessions are a task's references."""

from collections.abc import Iterable
from os import PathLike

from cowscore_django.suites.findings import evaluate
from cowscore_django.suites.instances.names import setup_of, varies
from cowscore_django.suites.references.staleness import staleness
from cowscore_django.suites.references.standing import Standing, alternatives, needed_sessions, references_of
from cowscore_django.suites.snapshot import freeze
from cowscore_django.suites.store import Loaded, as_yaml, get_task

__all__ = [
    "Loaded",
    "Standing",
    "alternatives",
    "as_yaml",
    "evaluate",
    "freeze",
    "get_task",
    "load",
    "load_text",
    "needed_sessions",
    "references_of",
    "setup_of",
    "staleness",
    "varies",
]


def load(paths: Iterable[str | PathLike[str]]) -> list[Loaded]:
    """Load files, or the files in folders. Raises TaskError, and loads nothing, if any has a problem."""
    from cowscore_django.suites.files import loader  # pydantic and PyYAML stay out of a web worker's start-up

    return loader.load(paths)


def load_text(text: str, name: str = "<text>") -> list[Loaded]:
    from cowscore_django.suites.files import loader

    return loader.load_text(text, name)
