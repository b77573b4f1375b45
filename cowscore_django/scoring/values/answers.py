"""Check the agent's final answer against the task's `answer`."""

from collections.abc import Mapping
from typing import Any

from cowscore_django.equality import text_lookups
from cowscore_django.scoring.inputs.goal import Answer


def check(wanted: str | Mapping[str, Any], answer: str | None) -> Answer:
    """Space around the answer does not count: a command's output ends in a newline."""
    lookups = sorted(({"exact": wanted} if isinstance(wanted, str) else wanted).items())
    found = [each for name, value in lookups for each in text_lookups.apply(name, value, (answer or "").strip())]
    expected = " and ".join(phrase for _, phrase in found)
    return Answer(answer is not None and all(ok for ok, _ in found), expected, given=bool((answer or "").strip()))
