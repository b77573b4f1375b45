"""Two spellings of one value: line endings, NULL against empty text, and a float's rounding."""

import math
from typing import Any

# The names under which a score lists these, and under which RULES_OFF switches them off.
LINE_ENDINGS = "line-endings"
EMPTY_TEXT = "empty-text"
ROUNDING = "float-rounding"

_ROUNDING = 1e-12  # relative: far above what a sum's order does, and far below what anyone types
_WIDEST_MARGIN = 1e-4


def respelt(one: Any, other: Any) -> str:
    """The rule under which two different scalars are the same value, or "" if they are not."""
    if one in (None, "") and other in (None, ""):
        return EMPTY_TEXT
    if isinstance(one, str) and isinstance(other, str):
        return LINE_ENDINGS if with_plain_line_endings(one) == with_plain_line_endings(other) else ""
    if {type(one), type(other)} in ({float}, {float, int}):
        return ROUNDING if math.isclose(one, other, rel_tol=0, abs_tol=rounding_margin(one)) else ""
    return ""


def rounding_margin(number: float) -> float:
    """How far rounding can take a float from `number`. It is capped, or two times in milliseconds would be one."""
    return min(max(abs(number) * _ROUNDING, 1e-15), _WIDEST_MARGIN)


def with_plain_line_endings(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
