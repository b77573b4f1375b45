"""`${name.field.0}` in a request stands for a value from a saved response. `$${` is a literal `${`."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from cowscore_django.spelling import nearest
from cowscore_django.suites.problems import Mistake

_PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]*)\}")


def names_in(text: str) -> list[str]:
    return [_steps(match[1])[0] for match in _PLACEHOLDER.finditer(text) if match[1] is not None]


def fill(value: Any, saved: Mapping[str, Any], escape: Callable[[str], str] = str) -> Any:
    """A placeholder that is the whole of a text keeps its value's type."""
    if isinstance(value, dict):
        return {name: fill(item, saved) for name, item in value.items()}
    if isinstance(value, list):
        return [fill(item, saved) for item in value]
    if not isinstance(value, str):
        return value
    if (whole := _PLACEHOLDER.fullmatch(value)) and whole[1] is not None:
        return _find(whole[1], saved)
    return _PLACEHOLDER.sub(lambda match: "${" if match[1] is None else escape(str(_find(match[1], saved))), value)


def _steps(reference: str) -> list[str]:
    return re.sub(r"\[(-?\d+)\]", r".\1", reference.strip()).split(".")


def _find(reference: str, saved: Mapping[str, Any]) -> Any:
    value: Any = saved
    for step in _steps(reference):
        if isinstance(value, Mapping) and step in value:
            value = value[step]
        elif isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            hint = nearest(step, value) if isinstance(value, Mapping) else ""
            if isinstance(value, list):
                hint = f"The list has {len(value)} items."
            raise Mistake(f'${{{reference}}}: the saved response has no "{step}". {hint}'.strip())
    return value
