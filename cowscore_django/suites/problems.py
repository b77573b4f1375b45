"""What is wrong with a task, and where."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

Path = tuple[str | int, ...]  # keys and indexes, from the top of a file


@dataclass(frozen=True, order=True)
class Problem:
    line: int  # 0: the file as a whole
    text: str


class Mistake(Exception):
    """A name or value that cannot be used. Whoever catches it knows where it stands."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence to follow "there is no such name"."""
    choices = {choice.lower(): choice for choice in sorted(known)}
    if match := difflib.get_close_matches(name.lower()[:200], choices, n=1, cutoff=0.6):
        return f'Did you mean "{choices[match[0]]}"?'
    listed = list(choices.values())
    return f"Choose from {', '.join(listed[:25])}{', …' if len(listed) > 25 else '.'}" if listed else ""


def brief(value: object) -> str:
    """A value to quote in a message."""
    text = str(value)
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'
