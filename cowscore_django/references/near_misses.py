"""Small mistakes, derived from a task's reference. A task that passes one of them is too loose."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import chain, zip_longest
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from cowscore_django import journal, sessions
from cowscore_django.host.models import Model, fields_of, model_of
from cowscore_django.host.soft_deletes import alive
from cowscore_django.models import Session
from cowscore_django.references.playback import Script
from cowscore_django.suites import placeholders
from cowscore_django.suites.fields import every_row
from cowscore_django.suites.problems import brief

MOST = 16  # for one alternative: each costs a replay
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class NearMiss:
    text: str  # "request 2 (PATCH /api/issues/7/) left out"
    script: Script


def near_misses(script: Script, replay: Session, values: dict[str, Any]) -> list[NearMiss]:
    """`replay` played the script as it is. The four kinds take turns, so that the limit cuts none of them out."""
    entries = journal.read(replay)
    if len(entries) != len(script):
        return []
    writes = [
        _Write(script, index, entry, replay, values)
        for index, entry in enumerate(entries)
        if entry.operation.as_exchange().is_write or (entry.changes and not entry.operation.as_exchange().is_safe)
    ]

    def derive() -> list[NearMiss]:
        kinds = (_Write.left_out, _Write.other_values, _Write.other_rows, _Write.twice)
        return _in_turns([_in_turns([list(kind(write)) for write in writes]) for kind in kinds])

    # On the data that the reference started from.
    return (sessions.inspect(replay.setup_id, derive) if replay.setup_id else derive())[:MOST]


def _in_turns(lists: list[list[NearMiss]]) -> list[NearMiss]:
    return [each for each in chain.from_iterable(zip_longest(*lists)) if each]


class _Write:
    def __init__(
        self, script: Script, index: int, entry: journal.Entry, replay: Session, values: dict[str, Any]
    ) -> None:
        self.script, self.index, self.step, self.values = script, index, script[index], values
        self.changes = [(model, c) for c in entry.changes if (model := model_of(replay.tables[c.table]))]
        self.name = f"request {index + 1} ({self.step['method']} {self.step['path']})"
        self.part = "form" if "form" in self.step else "json"

    def _with(self, text: str, *steps: dict[str, Any]) -> NearMiss:
        return NearMiss(f"{self.name} {text}", [*self.script[: self.index], *steps, *self.script[self.index + 1 :]])

    def left_out(self) -> Iterator[NearMiss]:
        yield self._with("left out")

    def twice(self) -> Iterator[NearMiss]:
        if any(change.action == "insert" or self.step["method"] == "POST" for _, change in self.changes):
            yield self._with("sent twice", self.step, self.step)

    def other_values(self) -> Iterator[NearMiss]:
        for path, value in _leaves(self.step.get(self.part), ()):
            name = next((step for step in reversed(path) if isinstance(step, str)), "")
            if name not in ("query", "operationName", "jsonrpc", "method") and not self._is_key(value):
                yield from self._replaced(path, name, self._another_value(name, self._filled(value)))

    def other_rows(self) -> Iterator[NearMiss]:
        parts = self.step["path"].split("/")
        for index in reversed(range(len(parts))):
            if (other := self._another_row(parts[index])) is not None:
                path = "/".join([*parts[:index], str(other), *parts[index + 1 :]])
                yield self._with(f"sent for another row ({other})", self.step | {"path": path})
                break
        for place, value in _leaves(self.step.get(self.part), ()):
            if self._is_key(value):
                yield from self._replaced(place, str(place[0]), self._another_row(value))

    def _replaced(self, path: tuple[Any, ...], name: str, other: Any) -> Iterator[NearMiss]:
        if other is not None and path:
            step = deepcopy(self.step)
            holder = step[self.part]
            for key in path[:-1]:
                holder = holder[key]
            holder[path[-1]] = str(other) if self.part == "form" else other
            yield self._with(f"with {brief(other)} for {name}", step)

    def _filled(self, value: Any) -> Any:
        return placeholders.fill_known(value, self.values)

    def _is_key(self, value: Any) -> bool:
        """Whether it is the key of a row that the request changed, as in a bulk edit."""
        return (
            self._existing(value) is not None
            and isinstance(self.step.get(self.part), dict)
            and any(
                isinstance(items, list) and value in items and not self._field(name)
                for name, items in self.step[self.part].items()
            )
        )

    def _existing(self, value: Any) -> Model | None:
        text = str(self._filled(value))
        return next((m for m, c in self.changes if c.action != "insert" and list(c.key.values()) == [text]), None)

    def _another_row(self, value: Any) -> Any:
        return _neighbour(model, self._filled(value)) if (model := self._existing(value)) else None

    def _field(self, name: str) -> Any:
        known = (fields_of(model) for model, _ in self.changes)
        return next((fields[each] for fields in known for each in (name, f"{name}_id") if each in fields), None)

    def _another_value(self, name: str, value: Any) -> Any:
        field = self._field(name)
        if value is None or (isinstance(value, str) and any(placeholders.paths_in(value))):
            return None
        if field and field.related_model:
            return _neighbour(field.related_model, value)
        if choices := [choice for choice, _ in getattr(field, "flatchoices", ()) if str(choice) != str(value)]:
            return choices[-1]
        if isinstance(value, bool):
            return not value
        if isinstance(value, int | float) or value.isdecimal():
            return type(value)(int(value) + 1) if isinstance(value, str) else value + 1
        if _DATE.match(value):
            return (date.fromisoformat(value[:10]) + timedelta(days=1)).isoformat() + value[10:]
        if "@" in value and " " not in value:
            return "someone.else@example.com"
        return "#123456" if re.fullmatch(r"#[0-9a-fA-F]{6}", value) else "Something else"


def _neighbour(model: Model, key: Any) -> Any:
    """Another row, sharing as many parents as can be, since the host may accept only those of one project, say."""
    rows = every_row(model).filter(alive(model))
    try:
        this = rows.filter(pk=key).first()
    except (ValueError, TypeError, ValidationError):
        return None
    if this is None:
        return None
    others = rows.exclude(pk=key).order_by("pk")
    for field in (field for field in model._meta.concrete_fields if isinstance(field, models.ForeignKey)):
        if (alike := others.filter(**{field.attname: getattr(this, field.attname)})).exists():
            others = alike
    found = others.values_list("pk", flat=True).first()
    return found if found is None or isinstance(found, int) else str(found)


def _leaves(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Of a list, only the first item."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, (*path, name))
    elif isinstance(value, list):
        yield from _leaves(value[0], (*path, 0)) if value else ()
    else:
        yield path, value
