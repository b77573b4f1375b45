"""Suggest the name that someone meant."""

from collections.abc import Iterable
from difflib import get_close_matches

_LONGEST_NAME = 200  # difflib takes quadratic time
_MOST_LISTED = 25


def did_you_mean(name: object, known: Iterable[str], quote: str = '"') -> str:
    """A sentence that names the closest of `known`, ignoring case. Empty if none is close."""
    choices = {choice.lower(): choice for choice in known}
    close = get_close_matches(str(name).lower()[:_LONGEST_NAME], choices, n=1)
    return f"Did you mean {quote}{choices[close[0]]}{quote}?" if close else ""


def nearest(name: object, known: Iterable[str], quote: str = '"') -> str:
    """As `did_you_mean`, but it lists the choices if none is close. Empty if there are no choices."""
    choices = sorted(set(known))
    if not choices:
        return ""
    end = ", …" if len(choices) > _MOST_LISTED else "."
    return did_you_mean(name, choices, quote) or f"Choose from {', '.join(choices[:_MOST_LISTED])}{end}"
