"""Say which rows meet the lookups of `set` or `values`, and what they hold instead. A query for each lookup."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.utils.module_loading import import_string

from cowscore_django.conf import config
from cowscore_django.errors import TaskError
from cowscore_django.host.models import Model, key_fields
from cowscore_django.host.selectors import selects
from cowscore_django.host.soft_deletes import alive
from cowscore_django.redaction import MASK, Masker
from cowscore_django.rows.selectors import Selectors
from cowscore_django.suites.expectations.links import owned
from cowscore_django.suites.fields import Key, as_text, keys_in, with_keys
from cowscore_django.suites.queries.conditions import Clause, Group, clauses
from cowscore_django.suites.queries.lookups import Lookup

_MOST_ITEMS = 20
_LONGEST_TEXT = 2000


class Checker:
    def __init__(self, model: Model, wanted: Any, compare: Mapping[str, str]) -> None:
        self.model, self.compare = model, compare
        self.clauses = clauses(model, wanted)

    def before(self, keys: list[Key]) -> list[dict[str, Any]]:
        """For each clause, at opening: the rows that meet it, and the links that each of its groups speaks of."""
        return [
            {
                "ok": sorted(map(list, self.meeting(clause, keys, opening=True))),
                "links": [sorted(map(list, self.spoken_of(group, keys))) for group in clause.groups],
            }
            for clause in self.clauses
        ]

    def spoken_of(self, group: Group, keys: list[Key]) -> list[Key]:
        if group.relation is None or group.first.hop or not keys:
            return []
        links = owned(group.links(), group.relation, self.model, keys)
        return [] if group.items[0][1] == [] else keys_in(links.filter(group.link_condition()))

    def meeting(self, clause: Clause, keys: list[Key], opening: bool = False) -> set[Key]:
        lookup, expected = clause.groups[0].items[0]
        same = self._leeway(lookup, opening) if lookup.own and not clause.negated and expected is not None else None
        rows = with_keys(self.model, keys)
        found = set(keys_in(rows.filter(clause.condition())))
        if same:
            values = rows.values_list(lookup.fields[0].attname, *as_text(key_fields(self.model)))
            found.update(tuple(key) for value, *key in values if value is not None and same(expected, _plain(value)))
        return found

    def _leeway(self, lookup: Lookup, opening: bool) -> Callable[[Any, Any], bool] | None:
        field = lookup.fields[0]
        for selector, path in config().comparators.items():
            if selector.lower().endswith(f".{field.name.lower()}") and selects(
                Selectors([selector]), self.model, field
            ):
                return _hosts(path)
        ordered = sorted(self.compare, key=lambda text: (text.startswith("*"), -text.count(".")))
        mode = next((self.compare[text] for text in ordered if selects(Selectors([text]), self.model, field)), None)
        if mode == "unordered":
            return lambda expected, actual: _unordered(expected) == _unordered(actual)
        free = field.get_internal_type() in ("CharField", "TextField") and not field.choices
        if mode == "text" and free and not opening:  # at opening, the old words are not yet the ones asked for
            from cowscore_django.scoring.equivalences.sides import same_text

            return lambda expected, actual: same_text(expected, str(actual))
        return None

    def is_reworded(self, clause: Clause) -> bool:
        """Any wording meets it, so it holds only where the text was written."""
        lookup = clause.groups[0].first
        if not lookup.own or clause.negated:
            return False
        return self._leeway(lookup, opening=True) is None and self._leeway(lookup, opening=False) is not None

    def expected(self, clause: Clause) -> Any:
        items = {"__".join(each.names): _shown(each, value) for group in clause.groups for each, value in group.items}
        return items if len(items) > 1 else next(iter(items.values()))

    def actual(self, clause: Clause, keys: list[Key]) -> dict[Key, Any]:
        found: dict[Key, dict[str, Any]] = {key: {} for key in keys}
        for group in clause.groups:
            for lookup, _ in group.items:
                for key, values in self._values(group, lookup, keys).items():
                    shown = _shown(lookup, values[:_MOST_ITEMS] if lookup.hop is not None else values[0])
                    found[key]["__".join(lookup.names)] = shown
        return {key: items if len(items) > 1 else next(iter(items.values()), None) for key, items in found.items()}

    def _values(self, group: Group, lookup: Lookup, keys: list[Key]) -> dict[Key, list[Any]]:
        relation, own_key = group.relation, as_text(key_fields(self.model))
        if relation is None or lookup.hop:
            rows = with_keys(self.model, keys).values_list(lookup.path, *own_key)
            found: dict[Key, list[Any]] = {}
            for value, *key in rows:
                found.setdefault(tuple(key), []).append(_plain(value))
            return found
        owners = with_keys(self.model, keys).values_list(*as_text([relation.owner]), *own_key)
        by_owner = {owner: tuple(key) for owner, *key in owners}
        found = {key: [] for key in by_owner.values()}
        path = "__".join([*([relation.onward.name] if relation.onward else []), *lookup.names[1 : len(lookup.fields)]])
        links = owned(group.links(), relation, self.model, keys).order_by("pk")
        for owner, value in links.values_list(*as_text([relation.back]), path or "pk"):
            found[by_owner[owner]].append(_plain(value))
        return found

    def living(self, keys: list[Key]) -> list[Key]:
        """Those that are there, and not soft-deleted."""
        named = [group.first.fields[0] for clause in self.clauses for group in clause.groups]
        found = set(keys_in(with_keys(self.model, keys).filter(alive(self.model, unless=named))))
        return [key for key in keys if key in found]


def _hosts(path: str) -> Callable[[Any, Any], bool]:
    def same(expected: Any, actual: Any) -> bool:
        try:
            return bool(import_string(path)(expected, actual) == 1)
        except Exception as error:  # its message could quote a secret
            raise TaskError(f"The comparator {path} failed with {type(error).__name__}.") from error

    return same


class _Encoder(DjangoJSONEncoder):
    def default(self, value: Any) -> Any:
        try:
            return super().default(value)
        except (TypeError, ValueError):
            return f"\\x{bytes(value).hex()}" if isinstance(value, bytes | memoryview) else str(value)


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(value, cls=_Encoder))


def _shown(lookup: Lookup, value: Any) -> Any:
    if lookup.holds_secret and value is not None and not isinstance(value, bool):
        return MASK
    value = Masker().data(value)
    return f"{value[:_LONGEST_TEXT]}…" if isinstance(value, str) and len(value) > _LONGEST_TEXT else value


def _unordered(value: Any, top: bool = True) -> Any:
    if isinstance(value, str) and top:
        return sorted(item.strip() for item in value.strip("[]").replace("\n", ",").split(","))
    if isinstance(value, dict):
        return {name: _unordered(item, False) for name, item in sorted(value.items())}
    return sorted((_unordered(item, False) for item in value), key=repr) if isinstance(value, list) else value
