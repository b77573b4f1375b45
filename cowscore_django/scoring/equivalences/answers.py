"""Check what the agent said."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from cowscore_django.scoring.inputs.goal import Answer
from cowscore_django.suites.entries import listed

_TESTS: dict[str, tuple[str, Callable[[str, str], object]]] = {
    "exact": ("be", str.__eq__),
    "contains": ("contain", str.__contains__),
    "startswith": ("start with", str.startswith),
    "endswith": ("end with", str.endswith),
}


def check(wanted: str | Mapping[str, Any], answer: str | None) -> Answer:
    """Space around the answer does not count: a command's output ends in a newline."""
    given = (answer or "").strip()
    results, phrases = [answer is not None], []
    for lookup, value in sorted(({"exact": wanted} if isinstance(wanted, str) else wanted).items()):
        if lookup == "in":
            results.append(given in [item.strip() for item in value])
            phrases.append("be " + " or ".join(f'"{item}"' for item in value))
            continue
        folded, name = lookup.startswith("i"), lookup.removeprefix("i")
        for text in listed(value):
            if name == "regex":
                results.append(bool(re.search(text, given, re.IGNORECASE if folded else 0)))
                phrases.append(f"match the pattern {text}")
            else:
                verb, test = _TESTS[name]
                text = text.strip() if name == "exact" else text.rstrip("\n")
                results.append(bool(test(given.casefold(), text.casefold()) if folded else test(given, text)))
                phrases.append(f'{verb} "{text}"')
    return Answer(all(results), " and ".join(phrases))
