"""
Turn lookups into conditions on one row. They mean what they do in one call of `filter()`, but a relation with many
rows becomes an EXISTS rather than a join: a row is found once, and a soft-deleted link is no link.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Exists, Q, QuerySet
from django.utils import timezone
from django.utils.dateparse import parse_datetime

from cowscore_django.host.models import Model
from cowscore_django.host.soft_deletes import alive
from cowscore_django.suites.entries import listed
from cowscore_django.suites.fields import every_row
from cowscore_django.suites.queries.lookups import Lookup, parse
from cowscore_django.suites.queries.spellings import other_spellings, rule_for
from cowscore_django.suites.relations import ToManyRelation, relation_of

NOT = "not"  # a keyword of Python's, so no field has this name


@dataclass(frozen=True)
class Group:
    """One lookup, or all the lookups through one relation: as in `filter()`, they must match the same related row."""

    model: Model
    items: tuple[tuple[Lookup, Any], ...]
    spellings: Collection[str] = ()  # the rules under which another spelling of a value meets it too

    @property
    def first(self) -> Lookup:
        return self.items[0][0]

    @property
    def relation(self) -> ToManyRelation | None:
        return None if self.first.hop is None else relation_of(self.first.fields[self.first.hop])

    @property
    def complete(self) -> bool:
        """Whether it lists every link that the row must have: `labels__name: [a, b]`, or `labels__isnull: true`."""
        lookup, value = self.items[0]
        on_relation = len(self.items) == 1 and lookup.hop == len(lookup.fields) - 1
        return lookup.lists_all(value) or (on_relation and lookup.asks_for_null(value))

    def condition(self) -> Q:
        lookup, value = self.items[0]
        relation, hop = self.relation, lookup.hop
        if relation is None or hop is None:
            exact = Q(**{"__".join(lookup.names): prepared(lookup, value)})
            return exact | other_spellings(lookup, value) if rule_for(lookup, value) in self.spellings else exact
        owner = lookup.fields[hop - 1].related_model if hop else self.model
        links = self.links().filter(relation.of_outer(owner, "".join(f"{name}__" for name in lookup.names[:hop])))
        if lookup.lists_all(value):
            result = ~Q(Exists(links.exclude(self.link_condition()) if value else links))
            for item in value:
                result &= Q(Exists(links.filter(condition(relation.link, {self.from_link(lookup): item}))))
            return result
        result = Q(Exists(links.filter(self.link_condition())))
        if all(each.asks_for_null(given) for each, given in self.items):  # as an outer join would have it
            result |= ~Q(Exists(links))
        return result

    def links(self) -> QuerySet[Any]:
        """The relation's links that are not soft-deleted, for all owners."""
        relation = self.relation
        assert relation
        named = [field for lookup, _ in self.items for field in lookup.fields[(lookup.hop or 0) + 1 :]]
        rows = every_row(relation.link).filter(alive(relation.link, unless=named))
        if relation.onward:
            rows = rows.filter(alive(relation.onward.related_model, f"{relation.onward.name}__", unless=named))
        return rows

    def link_condition(self) -> Q:
        """The condition that a link matches these lookups."""
        relation = self.relation
        assert relation
        lookup, value = self.items[0]
        if lookup.lists_all(value):
            return condition(relation.link, {self.from_link(lookup).removesuffix("__exact") + "__in": value})
        return condition(relation.link, {self.from_link(each): given for each, given in self.items}, self.spellings)

    def from_link(self, lookup: Lookup) -> str:
        """The rest of the lookup, as seen from a link: "label__name" for "labels__name"."""
        relation, hop = self.relation, lookup.hop
        assert relation
        assert hop is not None
        start = [relation.onward.name] if relation.onward else ["pk"] if hop == len(lookup.fields) - 1 else []
        return "__".join([*start, *lookup.names[hop + 1 :]])


@dataclass(frozen=True)
class Clause:
    """The unit that passes or fails: one group, or all the groups under one `not`."""

    groups: tuple[Group, ...]
    negated: bool = False

    @property
    def name(self) -> str:
        text = " and ".join("__".join(lookup.names) for group in self.groups for lookup, _ in group.items)
        return f"{NOT} {text}" if self.negated else text

    def condition(self) -> Q:
        together = Q(*(group.condition() for group in self.groups))
        return ~together if self.negated else together


def clauses(model: Model, lookups: Any, spellings: Collection[str] = ()) -> list[Clause]:
    """From a mapping, or from a list of mappings, which are independent as in `filter().filter()`."""
    found = []
    for mapping in listed(lookups):
        # PostgreSQL does not keep a mapping's order, and this one must be the same at opening and at finishing.
        found += [Clause((group,)) for group in _groups(model, mapping, spellings)]
        found += [Clause(tuple(_groups(model, each, spellings)), negated=True) for each in listed(mapping.get(NOT))]
    return found


def condition(model: Model, lookups: Any, spellings: Collection[str] = ()) -> Q:
    return Q(*(clause.condition() for clause in clauses(model, lookups, spellings)))


def own_fields(model: Model, lookups: Any) -> list[Any]:
    """The model's own fields that the lookups start from."""
    return [group.first.fields[0] for clause in clauses(model, lookups) for group in clause.groups]


def _groups(model: Model, mapping: Mapping[str, Any], spellings: Collection[str]) -> Iterator[Group]:
    groups: dict[object, list[tuple[Lookup, Any]]] = {}
    for text in sorted(mapping.keys() - {NOT}):
        lookup, value = parse(model, text), mapping[text]
        shared = text if lookup.hop is None or lookup.lists_all(value) else lookup.fields[: lookup.hop + 1]
        groups.setdefault(shared, []).append((lookup, value))
    return (Group(model, tuple(items), spellings) for items in groups.values())


def prepared(lookup: Lookup, value: Any) -> Any:
    """A time without a zone is in the site's own."""
    if not isinstance(lookup.output, models.DateTimeField):
        return value
    if isinstance(value, list):
        return [prepared(lookup, item) for item in value]
    if isinstance(value, str) and lookup.operator in ("exact", "in", "range", "gt", "gte", "lt", "lte"):
        moment, zone = parse_datetime(value), timezone.get_default_timezone()
        if moment and timezone.is_naive(moment) == settings.USE_TZ:
            return timezone.make_aware(moment, zone) if settings.USE_TZ else timezone.make_naive(moment, zone)
    return value
