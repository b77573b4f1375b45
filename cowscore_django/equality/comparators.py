"""Call one of the host's COMPARATORS."""

from collections.abc import Callable
from typing import Any

Comparator = Callable[[Any, Any], bool | float]


def ask(comparator: Comparator, expected: Any, actual: Any) -> float:
    """Its answer as a similarity from 0 to 1. Any other answer, such as a forgotten `return`, raises ValueError."""
    answer = comparator(expected, actual)
    if not isinstance(answer, int | float) or not 0 <= answer <= 1:
        name = getattr(comparator, "__name__", "a comparator")
        raise ValueError(f"{name} must return True, False or a number from 0 to 1")
    return float(answer)
