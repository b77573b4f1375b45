"""`${name.field.0}` stands for a variable, a date, or a value from a saved response. `$${` is a literal `${`."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from cowscore_django.spelling import nearest
from cowscore_django.suites.problems import Mistake

_PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]*)\}")
_EITHER = re.compile(r"(\$?)\$\{([^{}]*)\}")
_TIME = re.compile(r"(today|now)([-+]\d{1,5})?")


def paths_in(value: Any) -> Iterator[str]:
    """Those of every placeholder in nested data, each in one spelling: "found.results.0.id", "today+7"."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from paths_in(item)
    elif isinstance(value, str):
        yield from (_path(match[1]) for match in _PLACEHOLDER.finditer(value) if match[1] is not None)


def name_of(path: str) -> str:
    return path.partition(".")[0]


def is_time(path: str) -> bool:
    return bool(_TIME.fullmatch(path))


def time_value(path: str, now: datetime) -> str:
    """For "today", "now", and either with an offset in days."""
    match = _TIME.fullmatch(path)
    assert match
    moment = now + timedelta(days=int(match[2] or 0))
    return moment.date().isoformat() if match[1] == "today" else moment.isoformat(timespec="seconds")


def fill(value: Any, saved: Mapping[str, Any], escape: Callable[[str], str] = str) -> Any:
    """
    For a request. `saved` has whole responses by name, and single values by path. A placeholder that is the whole of a
    text keeps its value's type.
    """
    if isinstance(value, dict):
        return {name: fill(item, saved) for name, item in value.items()}
    if isinstance(value, list):
        return [fill(item, saved) for item in value]
    if not isinstance(value, str):
        return value
    if (whole := _PLACEHOLDER.fullmatch(value)) and whole[1] is not None:
        return find(_path(whole[1]), saved)
    return _PLACEHOLDER.sub(lambda m: "${" if m[1] is None else escape(str(find(_path(m[1]), saved))), value)


def fill_known(value: Any, values: Mapping[str, Any], escape: Callable[[str], str] | None = None) -> Any:
    """
    For the rest of a task, where a `${…}` that names nothing is plain text. With `escape`, the result is always text.
    """
    if isinstance(value, dict):
        return {name: fill_known(item, values, escape) for name, item in value.items()}
    if isinstance(value, list):
        return [fill_known(item, values, escape) for item in value]
    if not isinstance(value, str):
        return value
    if not escape and (whole := _EITHER.fullmatch(value)) and not whole[1] and _path(whole[2]) in values:
        return values[_path(whole[2])]
    has_names = not all(map(is_time, values))

    def one(match: re.Match[str]) -> str:
        path = _path(match[2])
        if match[1]:
            return match[0][1:] if has_names or is_time(path) else match[0]
        return (escape or str)(as_words(values[path])) if path in values else match[0]

    return _EITHER.sub(one, value)


def is_known(path: str, names: Collection[str]) -> bool:
    return name_of(path) in names or is_time(path)


def as_words(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_words, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _path(reference: str) -> str:
    path = re.sub(r"\[(-?\d+)\]", r".\1", reference.strip())
    return squeezed if is_time(squeezed := path.replace(" ", "")) else path


def find(path: str, saved: Mapping[str, Any]) -> Any:
    return saved[path] if path in saved else dig(saved, path.split("."), path)


def dig(value: Any, steps: list[str], path: str) -> Any:
    for step in steps:
        if isinstance(value, Mapping) and step in value:
            value = value[step]
        elif isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            hint = nearest(step, value) if isinstance(value, Mapping) else ""
            if isinstance(value, list):
                hint = f"The list has {len(value)} items."
            raise Mistake(f'${{{path}}}: the saved response has no "{step}". {hint}'.strip())
    return value
