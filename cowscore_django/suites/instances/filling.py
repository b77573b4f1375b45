"""Put an instance's values into a task, and give them the types that their lookups need."""

import re
from collections.abc import Mapping
from typing import Any

from django.db import models

from cowscore_django.equality import prose
from cowscore_django.host.models import Model
from cowscore_django.suites import entries
from cowscore_django.suites.fields import find_model
from cowscore_django.suites.placeholders import as_words, fill_known
from cowscore_django.suites.problems import Mistake, brief
from cowscore_django.suites.queries import scalars
from cowscore_django.suites.queries.conditions import NOT
from cowscore_django.suites.queries.lookups import parse, value_for

Values = Mapping[str, Any]


def definition(given: entries.Definition, values: Values) -> dict[str, Any]:
    """Requests are left as they are: they are filled in as they are sent."""
    filled = dict(given)
    for key in given.keys() & {"expect", "allow", "forbid"}:
        filled[key] = [_entry(entry, values) for entry in given[key]]
    if isinstance(answer := given.get("answer"), dict):
        filled["answer"] = _texts(answer, values)
        if "number" in answer:
            filled["answer"]["number"] = as_number(filled["answer"]["number"])
    elif answer is not None:
        filled["answer"] = fill_known(answer, values, str)
    return filled


def _entry(entry: entries.Definition, values: Values) -> dict[str, Any]:
    filled = dict(entry)
    if "request" in entry:
        filled["request"] = fill_known(entry["request"], values, str)
    elif "email" in entry:
        filled["email"] = _texts(entry["email"], values)
    else:
        model = find_model(entry[entries.verb_of(entry)])
        filled |= {key: lookups(model, entry[key], values) for key in entry.keys() & {"where", "set", "values"}}
    if isinstance(entry.get("count"), str):
        filled["count"] = scalars.as_int(fill_known(entry["count"], values, str))
    return filled


def _texts(given: Mapping[str, Any], values: Values) -> dict[str, Any]:
    """Lookups on a text. In a pattern, a value matches only itself."""
    filled = {name: fill_known(item, values, re.escape if "regex" in name else None) for name, item in given.items()}
    for name, item in filled.items():
        filled[name] = [as_words(each) for each in item] if isinstance(item, list) else as_words(item)
        if item != given[name] and "" in entries.listed(filled[name]):
            raise Mistake(f"{name}: {brief(given[name])} is empty here. Rule such rows out with `where`.")
    return filled


def lookups(model: Model, given: Any, values: Values) -> Any:
    if isinstance(given, list):
        return [lookups(model, mapping, values) for mapping in given]
    return {
        text: lookups(model, value, values) if text == NOT else _lookup(model, text, value, values)
        for text, value in given.items()
    }


def _lookup(model: Model, text: str, value: Any, values: Values) -> Any:
    if (filled := fill_known(value, values, re.escape if text.endswith("regex") else None)) == value:
        return value
    lookup = parse(model, text)
    try:
        return value_for(lookup, filled if isinstance(lookup.output, models.JSONField) else _as_in_a_file(filled))
    except Mistake as mistake:
        raise Mistake(f"{text}: {mistake}") from None


def _as_in_a_file(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_in_a_file(item) for item in value]
    return value if value is None or isinstance(value, dict) else as_words(value)


def as_number(text: Any) -> str:
    found = prose.tokens(scalars.as_text(text))
    if len(found) != 1 or isinstance(found[0], str):
        raise Mistake(f"{brief(text)} is not a number. Write it like 1234.5.")
    return str(found[0])
