"""Values as text for people, in which two values that differ never read the same."""

import json
import unicodedata
from itertools import zip_longest
from typing import Any

_LONGEST_VALUE = 500
_JSON = json.JSONEncoder(ensure_ascii=False, default=str)
_CONTEXT = 20  # characters kept before the first difference


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def words(name: object) -> str:
    return str(name).replace("_", " ")


def figure(number: float | None) -> str:
    """Two decimals. Only a perfect score reads 1.00."""
    if not isinstance(number, int | float):
        return "–"
    return "0.99" if 0.99 < number < 1 - 1e-9 else f"{number:.2f}"


def signed(number: float | None) -> str:
    if not isinstance(number, int | float):
        return "–"
    return f"{number:+.2f}".replace("-", "−") if round(number, 2) else "0.00"


def percent(rate: float) -> str:
    """Format a rate. 0.999 is shown as 99%, so that 100% always means no failure."""
    return f"{min(rate, 0.99) if rate < 1 else 1:.0%}"


def as_text(value: Any) -> str | None:
    return None if value is None else cut(_in_full(value), _LONGEST_VALUE)


def look_alike(one: str | None, other: str | None) -> bool:
    """Whether a reader would see no difference, as between "a b" and "a  b", or NULL and empty text."""
    return _as_seen(one or "") == _as_seen(other or "")


def told_apart(one: Any, other: Any) -> tuple[str | None, str | None]:
    """Both values as text. If they would look alike: from where they differ, with what is invisible spelt out."""
    plain = as_text(one), as_text(other)
    if not look_alike(*plain) or (one == other and type(one) is type(other)):
        return plain
    first, second = (_spelt_out(value, beside) for value, beside in ((one, other), (other, one)))
    shared = next((index for index, (a, b) in enumerate(zip_longest(first, second)) if a != b), 0)
    if shared > 2 * _CONTEXT:
        first, second = ("…" + text[shared - _CONTEXT :] for text in (first, second))
    return as_text(first), as_text(second)


def _in_full(value: Any) -> str:
    return value if isinstance(value, str) else _JSON.encode(value)


def _as_seen(text: str) -> str:
    words = unicodedata.normalize("NFKC", text).split()
    return "".join(filter(str.isprintable, " ".join(words)))


def _spelt_out(value: Any, beside: Any) -> str:
    if value is None or value == "":
        return "NULL" if value is None else "(empty text)"
    text = _in_full(value)
    if beside is not None and text == _in_full(beside):  # "1" and 1
        return f"{text} (as text)" if isinstance(value, str) else text
    if not look_alike(text, "" if beside is None else _in_full(beside)):  # they differ beyond the cut
        return text
    return text.encode("unicode_escape").decode().replace(" ", "␣")
