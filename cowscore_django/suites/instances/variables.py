"""Find an instance's values. Whatever reads rows runs on the real data with the set-up's rows on top."""

import graphlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import md5
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import models
from django.db.models import Value
from django.db.models.functions import MD5, Concat
from django.utils import timezone

from cowscore_django import journal
from cowscore_django.context import outside
from cowscore_django.host.models import Model, key_fields
from cowscore_django.live import rows as live
from cowscore_django.models import Task
from cowscore_django.redaction import Masker
from cowscore_django.suites import entries, placeholders
from cowscore_django.suites.expectations import subjects
from cowscore_django.suites.fields import Key, as_text, find_model, keys_in, with_keys
from cowscore_django.suites.instances import attributes, filling, names
from cowscore_django.suites.problems import Mistake
from cowscore_django.suites.store import where_in_words


@dataclass
class Instance:
    task: Task
    seed: str
    setup_id: UUID | None = None
    values: dict[str, Any] = field(default_factory=dict)  # by path
    drawn: dict[str, list[str]] = field(default_factory=dict)  # the key of each `one`. It stays while its row fits

    def __post_init__(self) -> None:
        self.paths = names.paths(self.task)
        now = timezone.localtime(timezone=timezone.get_default_timezone()) if settings.USE_TZ else timezone.now()
        self.values |= {path: placeholders.time_value(path, now) for path in self.paths if placeholders.is_time(path)}

    def paths_of(self, name: str) -> list[str]:
        return sorted(path for path in self.paths if placeholders.name_of(path) == name)

    def save_response(self, name: str, response: Any) -> None:
        self.values |= {path: placeholders.find(path, {name: response}) for path in self.paths_of(name)}

    def save_row(self, name: str, row: models.Model) -> None:
        self.values |= {path: attributes.read(row, path) for path in self.paths_of(name)}

    def draw_variables(self) -> None:
        variables = self.task.definition.get("vars", {})
        for name in in_order(variables):
            with subjects.blaming(f'The variable "{name}"'):
                self.draw(name, variables[name])

    def draw(self, name: str, entry: entries.Definition) -> None:
        model = find_model(entry.get("one") or entry["count"])
        where = filling.lookups(model, entry.get("where", {}), self.values)
        rows = subjects.matching(model, where, {}, hidden=False)
        if "count" in entry:
            self.values[name] = rows.count()
            return
        rows = rows if rows.exists() else subjects.matching(model, where, {}, hidden=True)
        kept = keys_in(rows.filter(pk__in=with_keys(model, [tuple(self.drawn[name])]))) if name in self.drawn else []
        if not (key := kept[0] if kept else self._choose(name, rows)):
            raise Mistake(f"it finds no row of {model._meta.label} where {where_in_words(model, where)}.")
        self.drawn[name] = list(key)
        self.save_row(name, with_keys(model, [key]).get())

    def _choose(self, name: str, rows: models.QuerySet[Any]) -> Key | None:
        """
        The row whose hash with the seed is lowest, so that other rows coming and going seldom change the choice. A
        planted row has a new key each time, so its place in the set-up is hashed instead.
        """
        model, salt, planted = rows.model, f"{self.seed} {name} ", self._planted(rows.model)
        ours, key = with_keys(model, planted), as_text(key_fields(model))
        lot = MD5(Concat(Value(salt), *key, output_field=models.TextField()))
        real = rows.exclude(pk__in=ours).annotate(cowscore_lot=lot).order_by("cowscore_lot")
        lots = [(first, tuple(rest)) for first, *rest in real.values_list("cowscore_lot", *key)[:1]]
        for each in keys_in(rows.filter(pk__in=ours)):
            lots.append((md5(f"{salt}#{planted[each]}".encode(), usedforsecurity=False).hexdigest(), each))
        return min(lots)[1] if lots else None

    def _planted(self, model: Model) -> dict[Key, int]:
        with outside():
            changes = journal.changes_of(self.setup_id)
        table, columns = live.stored_in(model)[0] if changes else "", [each.column for each in key_fields(model)]
        new = (change for change in changes if (change.table, change.action) == (table, "insert"))
        return {tuple(str(change.after.get(name)) for name in columns): place for place, change in enumerate(new)}

    def as_json(self) -> dict[str, Any]:
        """`asked` has the values that a reference depends on."""
        shown, in_prompt = _masked(self.values), set(placeholders.paths_in(self.task.prompt))
        return {
            "seed": self.seed,
            "setup": self.setup_id and str(self.setup_id),
            "steps": entries.digest(self.task.definition.get("setup", [])),
            "drawn": self.drawn,
            "values": shown,
            "asked": {path: value for path, value in shown.items() if path in in_prompt or placeholders.is_time(path)},
        }


def _masked(values: Mapping[str, Any]) -> dict[str, Any]:
    masker = Masker()
    return {path: next(iter(masker.data({path.rpartition(".")[2]: value}).values())) for path, value in values.items()}


def in_order(variables: Mapping[str, Any]) -> Iterable[str]:
    """Each after those that its `where` uses. Raises graphlib.CycleError."""

    def used(entry: Any) -> Collection[str]:
        return sorted(variables.keys() & map(placeholders.name_of, placeholders.paths_in(entry)))

    return list(graphlib.TopologicalSorter({name: used(variables[name]) for name in sorted(variables)}).static_order())
