"""
Give a file's values their types. YAML would guess from the spelling, and make False of `no` and 1.1 of `1.10`. Here
the field that a value is compared with decides; where there is none, a doubtful spelling is refused.
"""

import math
import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.dateparse import parse_datetime, parse_time

from cowscore_django.suites.problems import Mistake, brief

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_DOUBTFUL = re.compile(
    r"yes|no|on|off|0x[0-9a-f]+|0o[0-7]+|[-+]?(\.inf|infinity)|\.?nan|[-+]?\d+(_\d+)+", re.IGNORECASE
)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_CLOCK = re.compile(r"(.+?),?[ T]+(\d{1,2}:\d\d.*)")


class Bare(str):
    """A value that stood without quotes."""

    __slots__ = ()


class JsonLiteral(Bare):
    """A number, true or false in a JSON file, where text always has quotes."""

    __slots__ = ()


def untyped(value: Any) -> Any:
    """A scalar of a request's body or of a JSON field."""
    if not isinstance(value, Bare):
        return value
    text = as_text(value)
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _NUMBER.fullmatch(text):
        number = int(text) if _INTEGER.fullmatch(text) else float(text)
        if not math.isfinite(float(text)):
            raise Mistake(f"{brief(text)} is too large a number.")
        if str(number) != text and not isinstance(value, JsonLiteral):
            raise Mistake(f'{text} could be text or a number. Write "{text}" in quotes, or {number} without.')
        return number
    if _DOUBTFUL.fullmatch(text):
        other = str(_TRUTH[text.lower()]).lower() if text.lower() in _TRUTH else "a plain number"
        raise Mistake(f'{text} could be text or not. Write "{text}" in quotes, or {other}.')
    return text


def as_text(value: Any) -> str:
    if not isinstance(value, str):
        raise Mistake(f"this takes one value, not {_shape(value)}.")
    if isinstance(value, Bare) and re.fullmatch("“[^“”]*”|‘[^‘’]*’", value):  # noqa: RUF001
        raise Mistake(f"{value} is in curly quotes, which would be part of the text. Use straight ones.")
    return str(value)


def as_bool(value: Any) -> bool:
    text = as_text(value).strip().lower()
    if text not in _TRUTH:
        raise Mistake(f"{brief(value)} is neither true nor false.")
    return _TRUTH[text]


def as_int(value: Any) -> int:
    text = as_text(value).strip().removesuffix(".0")  # but not 1.000, which may be a thousand
    if isinstance(value, JsonLiteral) and _NUMBER.fullmatch(text) and Decimal(text) == int(Decimal(text)):
        return int(Decimal(text))
    if not _INTEGER.fullmatch(text):
        raise Mistake(f"{brief(value)} is not a whole number.")
    return int(text)


def is_vector(field: Any) -> bool:
    """One of pgvector's fields."""
    return any(cls.__name__ in ("VectorField", "HalfVectorField") for cls in type(field).__mro__)


def typed(field: Any, value: Any) -> Any:
    """One value to compare the field with, as JSON that the ORM reads back the same."""
    if value is None:
        return None
    if isinstance(field, models.JSONField):
        return _deep(value)
    if isinstance(field, ArrayField):
        if not isinstance(value, list):
            raise Mistake(f"this takes a list, such as [{as_text(value)[:60]}].")
        return [typed(field.base_field, item) for item in value]
    if isinstance(value, list) and is_vector(field):
        return [typed(models.FloatField(), item) for item in value]
    if isinstance(value, dict) and field.get_internal_type() == "HStoreField":
        return {name: item and as_text(item) for name, item in value.items()}
    if isinstance(field, models.BooleanField):
        return as_bool(value)
    if isinstance(field, models.IntegerField):
        return as_int(value)
    text = as_text(value)
    if isinstance(field, models.FloatField | models.DecimalField):
        if not _NUMBER.fullmatch(text.strip()) or not math.isfinite(float(text)):
            raise Mistake(f"{brief(text)} is not a number. Write it like 1234.5.")
        return float(text) if isinstance(field, models.FloatField) else str(Decimal(text))
    if isinstance(field, models.DateTimeField):
        return _moment(text.strip()).isoformat()
    if isinstance(field, models.DateField):
        return as_date(text.strip()).isoformat()
    if isinstance(field, models.TimeField):
        return _clock(text.strip()).isoformat()
    if isinstance(field, models.UUIDField | models.DurationField):
        try:
            field.to_python(text)
        except ValidationError as error:
            raise Mistake(" ".join(error.messages)) from None
    return text


def as_date(text: str) -> date:
    """Any spelling with a four-digit year that can mean only one day."""
    words = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|[T ]00:00(:00)?$", "", text).lower())
    if len(words) == 1 and re.fullmatch(r"\d{8}", words[0]):
        words = [words[0][:4], words[0][4:6], words[0][6:]]
    numbers = [word for word in words if word.isdecimal() and len(word) <= 4]
    months = [n for word in words if len(word) > 2 for n, name in enumerate(_MONTHS, 1) if name.startswith(word)]
    readings: list[tuple[Any, ...]] = []
    if len(words) == 3 and len(numbers) == 2 and months:
        day, year = sorted(numbers, key=len)
        readings = [(year, months[0], day)]
    elif len(words) == len(numbers) == 3:
        first, second, third = numbers
        readings = [(first, second, third), (third, second, first), (third, first, second)]
    days = set()
    for reading in readings:
        try:
            if len(reading[0]) == 4:
                days.add(date(*map(int, reading)))
        except ValueError:
            continue
    if len(days) > 1:
        raise Mistake(f"{brief(text)} could be {' or '.join(map(str, sorted(days)))}. Write the one that you mean.")
    if not days:
        raise Mistake(f"{brief(text)} is not a date. Write it like 2025-03-14.")
    return days.pop()


def has_clock(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text.strip()))


def _moment(text: str) -> datetime:
    if not (parts := _CLOCK.fullmatch(text)):
        return datetime.combine(as_date(text), time())
    day = as_date(parts[1])
    try:
        moment = parse_datetime(f"{day} {parts[2]}")
    except ValueError:
        moment = None
    if moment is None:
        raise Mistake(f"{brief(text)} is not a date and time. Write it like 2025-03-14 17:30, or add a zone: +01:00.")
    return moment


def _clock(text: str) -> time:
    try:
        clock = parse_time(text) if ":" in text else None
    except ValueError:
        clock = None
    if clock is None:
        raise Mistake(f"{brief(text)} is not a time. Write it like 17:30.")
    return clock


def _deep(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _deep(item) for name, item in value.items()}
    return [_deep(item) for item in value] if isinstance(value, list) else untyped(value)


def _shape(value: Any) -> str:
    return "null" if value is None else "a list" if isinstance(value, list) else "a mapping"
