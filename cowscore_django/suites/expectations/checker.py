"""Say which rows meet the lookups of `set` or `values`, and what they hold instead. Runs a query for each lookup."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cowscore_django.conf import config
from cowscore_django.equality import FieldRule
from cowscore_django.equality.documents import changed_keys, differences, respelt_in_json
from cowscore_django.host.models import Model, key_fields
from cowscore_django.host.soft_deletes import alive
from cowscore_django.redaction import MASK, Masker
from cowscore_django.suites.expectations.field_rules import as_json, comparable, rule_for
from cowscore_django.suites.expectations.json_keys import whole_documents
from cowscore_django.suites.expectations.links import owned
from cowscore_django.suites.fields import Key, as_text, keys_in, with_keys
from cowscore_django.suites.queries import spellings
from cowscore_django.suites.queries.conditions import Clause, Group, clauses
from cowscore_django.suites.queries.lookups import Lookup

_MOST_ITEMS = 20
_LONGEST_TEXT = 2000


class Checker:
    def __init__(self, model: Model, wanted: Any, compare: Mapping[str, str]) -> None:
        self.model, self.compare = model, compare
        self.spellings = [rule for rule in spellings.RULES if rule not in config().rules_off]
        self.clauses = clauses(model, wanted, self.spellings)

    def before(self, keys: list[Key]) -> list[dict[str, Any]]:
        """For each clause, when the session opens: the rows that meet it, and the links that match its lookups."""
        return [
            {
                "ok": sorted(map(list, self.meeting(clause, keys, opening=True))),
                "links": [sorted(map(list, self._matching_links(group, keys))) for group in clause.groups],
            }
            for clause in self.clauses
        ]

    def _matching_links(self, group: Group, keys: list[Key]) -> list[Key]:
        if group.relation is None or group.first.hop or not keys:
            return []
        links = owned(group.links(), group.relation, self.model, keys)
        return [] if group.items[0][1] == [] else keys_in(links.filter(group.link_condition()))

    def meeting(self, clause: Clause, keys: list[Key], opening: bool = False) -> set[Key]:
        """The rows that meet a clause: in SQL, or else by COMPARATORS or the task's `compare`."""
        rows = with_keys(self.model, keys)
        found = set(keys_in(rows.filter(clause.condition())))
        documents = whole_documents(clause, [key for key in keys if key not in found])
        found.update(key for key, pair in documents.items() if not changed_keys(*pair, config().rules_off))
        rule = self._rule(clause)
        # "Any wording" does not apply at opening, or the text that the agent is asked to replace would meet it.
        if rule is None or rule.is_exact or (opening and rule.any_wording):
            return found
        lookup, expected = clause.groups[0].items[0]
        field = lookup.fields[0]
        for value, *key in rows.values_list(field.attname, *as_text(key_fields(self.model))):
            if tuple(key) not in found and rule.similarity(comparable(field, expected), comparable(field, value)) == 1:
                found.add(tuple(key))
        return found

    def respelt(self, clause: Clause, keys: list[Key]) -> dict[Key, str]:
        """Of rows that meet a clause, those that do so only in another spelling, each with the rule."""
        found = {}
        for key, pair in whole_documents(clause, keys).items():
            rules = {respelt_in_json(one, other) for _, one, other in differences(*pair, lists=True)}
            if rules and rules.issubset(self.spellings):
                found[key] = min(rules)
        group = clause.groups[0]
        rules = {spellings.rule_for(*item) for item in group.items}.intersection(self.spellings)
        if keys and rules and not clause.negated:
            rows = with_keys(self.model, keys).filter(group.condition())
            exact = set(keys_in(rows.filter(replace(group, spellings=()).condition())))
            found |= {key: min(rules) for key in keys_in(rows) if key not in exact}
        return found

    def is_reworded(self, clause: Clause) -> bool:
        """Whether any wording meets the clause. The caller must then check that the session wrote the text."""
        rule = self._rule(clause)
        return rule is not None and rule.any_wording

    def _rule(self, clause: Clause) -> FieldRule | None:
        """Rules apply to `title: x`, and not to `title__contains: x`, `state__name: x` or anything under `not`."""
        lookup = clause.groups[0].first
        return rule_for(self.model, lookup.fields[0], self.compare) if lookup.own and not clause.negated else None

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
                found.setdefault(tuple(key), []).append(as_json(value))
            return found
        owners = with_keys(self.model, keys).values_list(*as_text([relation.owner]), *own_key)
        by_owner = {owner: tuple(key) for owner, *key in owners}
        found = {key: [] for key in by_owner.values()}
        path = "__".join([*([relation.onward.name] if relation.onward else []), *lookup.names[1 : len(lookup.fields)]])
        links = owned(group.links(), relation, self.model, keys).order_by("pk")
        for owner, value in links.values_list(*as_text([relation.back]), path or "pk"):
            found[by_owner[owner]].append(as_json(value))
        return found

    def living(self, keys: list[Key]) -> list[Key]:
        """The keys whose rows exist and are not soft-deleted."""
        named = [group.first.fields[0] for clause in self.clauses for group in clause.groups]
        found = set(keys_in(with_keys(self.model, keys).filter(alive(self.model, unless=named))))
        return [key for key in keys if key in found]


def _shown(lookup: Lookup, value: Any) -> Any:
    if lookup.holds_secret and value is not None and not isinstance(value, bool):
        return MASK
    value = Masker().data(value)
    return f"{value[:_LONGEST_TEXT]}…" if isinstance(value, str) and len(value) > _LONGEST_TEXT else value
