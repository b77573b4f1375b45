"""What is wrong with a task, and where."""

from dataclasses import dataclass

Path = tuple[str | int, ...]  # keys and indexes, from the top of a file


@dataclass(frozen=True, order=True)
class Problem:
    line: int  # 0: the file as a whole
    text: str


class Mistake(Exception):
    """A name or value that cannot be used. The caller adds its place in the file."""


def brief(value: object) -> str:
    """A value to quote in a message."""
    text = str(value)
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'
