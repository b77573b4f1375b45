"""
In a re-run, new rows get the keys that they had in the session, since later requests and links quote them.

A sequence never goes back, so the session's numbers are still free, and are given as each row is inserted. That is too
late for a UUID, which an object has from the start. So the draws of such a default are recorded, and repeated in order.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from uuid import UUID

from django.db.models import Field, Func, Model, QuerySet

from cowscore_django.context import Active
from cowscore_django.hooks import Function, divert
from cowscore_django.host.foreign_keys import as_uuid
from cowscore_django.host.models import model_of
from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.tables import Table

_MOST_DRAWS = 50_000  # of one field, in one operation


@cache
def install() -> None:
    """Called for a process's first recording or re-run, so workers that only forward get neither patch."""
    divert(Field, "get_default", _draw)
    divert(QuerySet, "_insert", _insert)


@dataclass
class Draws:
    """By field, as "app.Model.field"."""

    made: dict[str, list[str]] = field(default_factory=dict)
    to_repeat: dict[str, deque[str]] = field(default_factory=dict)


class _Reserved(dict[type[Model], "_TableKeys"]):
    """The keys that the database gave this operation's new rows in the session."""


def give_back(
    active: Active, draws: Mapping[str, list[str]], changes: Sequence[RowChange], tables: Mapping[str, Table]
) -> None:
    """Have this operation use the draws and keys of a recorded one."""
    active.state(Draws).to_repeat = {name: deque(values) for name, values in draws.items()}
    by_table: dict[str, list[RowChange]] = defaultdict(list)
    for change in changes:
        by_table[change.table].append(change)
    for name, rows in by_table.items():
        if len(tables[name].key) == 1 and (model := model_of(tables[name])):
            active.state(_Reserved)[model] = _TableKeys(model, tables[name], rows)


def _draw(active: Active, get_default: Function, of: "Field[Any, Any]", /) -> Any:
    value = get_default(of)
    # Only a key or a UUID: any other default may be worked out from the data, such as the next invoice number.
    is_random = isinstance(value, UUID) or (isinstance(value, str) and (of.primary_key or as_uuid(value)))
    if not (is_random and callable(of.default) and hasattr(of, "model")):
        return value
    draws, name = active.state(Draws), str(of)
    if recorded := draws.to_repeat.get(name):
        return UUID(recorded.popleft()) if isinstance(value, UUID) else recorded.popleft()
    if len(made := draws.made.setdefault(name, [])) < _MOST_DRAWS:
        made.append(str(value))
    return value


def _insert(active: Active, insert: Function, rows: QuerySet[Any], /, objs: Any, fields: Any, *a: Any, **k: Any) -> Any:
    meta = rows.model._meta.concrete_model._meta
    reserved = active.state(_Reserved).get(meta.model) if active.rerun else None
    if not (reserved and meta.pk.db_returning):
        return insert(rows, objs, fields, *a, **k)
    # Django leaves an AutoField out, and gives a key with a `db_default` an expression.
    before = [getattr(obj, meta.pk.attname) for obj in objs]
    keyless = [obj for obj, key in zip(objs, before, strict=True) if key is None or hasattr(key, "resolve_expression")]
    if not keyless:
        return insert(rows, objs, fields, *a, **k)
    for obj, key in zip(keyless, reserved.keys_for(keyless), strict=True):
        default = Func(template="DEFAULT", output_field=meta.pk)
        setattr(obj, meta.pk.attname, default if key is None else meta.pk.to_python(key))
    try:
        return insert(rows, objs, list(dict.fromkeys([meta.pk, *fields])), *a, **k)
    finally:
        for obj, key in zip(objs, before, strict=True):
            setattr(obj, meta.pk.attname, key)  # Django sets it from what the statement returns


class _TableKeys:
    """
    One table's keys. A row gets that of the recorded row that is most like it, because a host may create rows in the
    order of a set: first one with the same foreign keys and texts, then the same foreign keys, then the next.
    """

    def __init__(self, model: type[Model], table: Table, changes: Iterable[RowChange]) -> None:
        self._model = model
        stored = {each.column: each.attname for each in model._meta.local_fields if each.column not in table.key}
        links = {c.name: stored[c.name] for c in table.columns if c.references and c.name in stored}
        texts = {c.name: stored[c.name] for c in table.columns if c.kind == "text" and c.name in stored}
        self._likenesses: tuple[dict[str, str], ...] = (links | texts, links, {})
        self._rows: dict[str, Values] = {}
        self._deleted: set[str | None] = set()
        for change in changes:
            if change.action == "insert" and not change.derived:
                self._rows[change.key[table.key[0]] or ""] = change.after
            elif change.action == "delete":
                self._deleted.add(change.key[table.key[0]])
        self._given: list[list[str]] = []
        self._index(self._rows)

    def _index(self, free: Iterable[str]) -> None:
        self._free = set(free)
        self._alike: dict[tuple[Any, ...], deque[str]] = defaultdict(deque)
        for key in (key for key in self._rows if key in self._free):
            for level, columns in enumerate(self._likenesses):
                self._alike[(level, *map(self._rows[key].get, columns))].append(key)

    def keys_for(self, objs: Sequence[Model]) -> list[str | None]:
        self._take_back_unused()
        keys: list[str | None] = [None] * len(objs)
        for level, columns in enumerate(self._likenesses):
            for place in (place for place, key in enumerate(keys) if key is None):
                values = (vars(objs[place]).get(name) for name in columns.values())
                alike = self._alike[(level, *(None if value is None else str(value) for value in values))]
                while alike and keys[place] is None:
                    if (key := alike.popleft()) in self._free:
                        self._free.remove(key)
                        keys[place] = key
        self._given.append([key for key in keys if key and key not in self._deleted])
        return keys

    def _take_back_unused(self) -> None:
        """An insert that failed or was rolled back is not in the journal, so its key belongs to a later row."""
        unused: set[str] = set()
        while self._given:
            given = self._given.pop()
            found = {str(key) for key in QuerySet(self._model).filter(pk__in=given).values_list("pk", flat=True)}
            unused |= set(given) - found
            if found:
                self._given.append(list(found))
                break
        if unused:
            self._index(self._free | unused)
