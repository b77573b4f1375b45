"""The lookups that a task can apply to a text that is in no table: an answer, or a part of an e-mail."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from cowscore_django.equality import prose

_TESTS: dict[str, tuple[str, Callable[[str, str], object]]] = {
    "exact": ("be", str.__eq__),
    "contains": ("contain", str.__contains__),
    "startswith": ("start with", str.startswith),
    "endswith": ("end with", str.endswith),
}
NAMES = (*(prefix + name for name in (*_TESTS, "regex") for prefix in ("", "i")), "in", "mentions", "not_mentions")


def apply(lookup: str, value: Any, given: str) -> Iterator[tuple[bool, str]]:
    """For each item of the value: whether the text meets it, and what to say after "should"."""
    if lookup == "in":
        yield given in [item.strip() for item in value], "be " + " or ".join(f'"{item}"' for item in value)
        return
    folded, name = lookup.startswith("i"), lookup.removeprefix("i")
    for text in value if isinstance(value, list) else [value]:
        if name == "regex":
            yield bool(re.search(text, given, re.IGNORECASE if folded else 0)), f"match the pattern {text}"
        elif name == "mentions":
            yield prose.mentions(given, text), f'mention "{text}"'
        elif name == "not_mentions":
            yield not prose.mentions(given, text), f'not mention "{text}"'
        elif name == "number":
            yield _number(text, given)
        else:
            verb, test = _TESTS[name]
            text = text.strip() if name == "exact" else text.rstrip("\n")
            yield bool(test(given.casefold(), text.casefold()) if folded else test(given, text)), f'{verb} "{text}"'


def _number(text: str, given: str) -> tuple[bool, str]:
    found = prose.stated_number(given)
    if found is None:
        return False, f'be the number {text}, on a line "Answer: {text}" or as its only number'
    right = found == Decimal(text)
    return right, f"be the number {text}" + ("" if right else f", not {found}")
