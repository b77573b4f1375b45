"""Read a stored definition, which keeps the shorthands that a file allows."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from cowscore_django.rows.changes import Action

Definition = Mapping[str, Any]  # of a task, or of one entry in its `expect` or `allow`

ACTIONS: dict[str, Action] = {"create": "insert", "update": "update", "delete": "delete"}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def verb_of(entry: Definition) -> str:
    return next(verb for verb in ACTIONS if verb in entry)


def is_about_rows(entry: Definition) -> bool:
    return not entry.keys().isdisjoint(ACTIONS)


def wanted_of(entry: Definition) -> Any:
    return entry.get("values", entry.get("set"))


def bounds_of(entry: Definition) -> tuple[int | None, int | None]:
    """The minimum and maximum number of rows. A minimum of None means every row that `where` finds."""
    count = entry.get("count", 1 if "create" in entry or "email" in entry else None)
    if isinstance(count, dict):
        return count.get("min", min(1, count.get("max", 1))), count.get("max")
    return count, count


def names_of(expect: list[Definition]) -> list[str]:
    """Each expectation's own name, or one made up for it."""
    taken = {entry["name"] for entry in expect if "name" in entry}
    names = []
    for entry in expect:
        name = entry.get("name")
        if name is None:
            name = plain = "email" if "email" in entry else f"{verb_of(entry)} {entry[verb_of(entry)]}"
            number = 1
            while name in taken:
                number += 1
                name = f"{plain} ({number})"
            taken.add(name)
        names.append(name)
    return names


def scripts_of(definition: Definition) -> list[list[dict[str, Any]]]:
    """The alternatives of `reference`, each a list of requests."""
    reference = definition.get("reference") or []
    return reference if not reference or isinstance(reference[0], list) else [reference]


def digest(script: list[dict[str, Any]]) -> str:
    return hashlib.sha256(json.dumps(script, sort_keys=True).encode()).hexdigest()
