"""
Note at opening what the lookups of `set` and `values` depend on, and find at finishing where production has moved it.

The finishing half is asked only about a session that would otherwise fail.
"""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet

from cowscore_django.equality.documents import changed_keys
from cowscore_django.host.soft_deletes import alive
from cowscore_django.suites.expectations.checker import Checker
from cowscore_django.suites.expectations.json_keys import whole_documents
from cowscore_django.suites.fields import Key, every_row, keys_in, with_keys
from cowscore_django.suites.queries.conditions import Clause, condition

Json = dict[str, Any]

_MOST_ROWS = 100  # a lookup that more rows meet is too general for one of them to tell anything


def note(checker: Checker, keys: list[Key]) -> list[Json]:
    """
    For each clause: the `related` rows that it names, such as the state "Done"; the `links` of each row, if it lists
    them all; and the keys of each row's JSON document that are still `to_change`, if it gives a whole one.
    """
    return [
        {
            "related": {name: _few(rows) for name, rows in _related(clause)},
            "links": list(_listed_links(checker, clause, keys).items()),
            "to_change": [[key, changed_keys(*pair)] for key, pair in whole_documents(clause, keys).items()],
        }
        for clause in checker.clauses
    ]


def fitting_rows(checker: Checker) -> list[Key] | None:
    """The rows that a `create` describes. None if it is too general to recognise one by."""
    exact = [clause.condition() for clause in checker.clauses if not checker.is_reworded(clause)]
    return _few(every_row(checker.model).filter(alive(checker.model), Q(*exact))) if exact else None


def no_longer_named(clause: Clause, noted: Json) -> dict[str, list[Key]]:
    """In the real data: by lookup, the related rows that it named at opening and no longer does."""
    then = {name: (rows, _keys(noted["related"].get(name))) for name, rows in _related(clause)}
    now = {name: keys_in(rows.filter(pk__in=with_keys(rows.model, keys))) for name, (rows, keys) in then.items()}
    return {name: lost for name, (_, keys) in then.items() if (lost := sorted(set(keys).difference(now[name])))}


def pointing_at(checker: Checker, clause: Clause, keys: list[Key], lost: dict[str, list[Key]]) -> list[Key]:
    """Inside the session: which of these rows point at one that is `no_longer_named`."""
    return [
        key
        for name, rows in _related(clause)
        if name in lost
        for key in keys_in(
            with_keys(checker.model, keys).filter(**{f"{name.split('__')[0]}__in": with_keys(rows.model, lost[name])})
        )
    ]


def relinked(checker: Checker, clause: Clause, keys: list[Key], noted: Json) -> list[Key]:
    """In the real data: the rows whose links have changed, for a clause that lists them all."""
    then = {tuple(key): links for key, links in noted["links"]}
    return [key for key, links in _listed_links(checker, clause, keys).items() if then.get(key, links) != links]


def _listed_links(checker: Checker, clause: Clause, keys: list[Key]) -> dict[Key, list[str]]:
    if clause.negated or not keys or not clause.groups[0].complete:
        return {}
    found = checker.actual(clause, keys)
    return {key: sorted(map(str, links)) for key, links in found.items() if isinstance(links, list)}


def _related(clause: Clause) -> Iterator[tuple[str, QuerySet[Any]]]:
    """For each lookup that picks a related row by its values, as `state__name: Done` does: the rows that it means."""
    for lookup, value in () if clause.negated else clause.groups[0].items:
        field = lookup.fields[0]
        if len(lookup.fields) > 1 and (field.many_to_one or field.many_to_many) and value != []:
            rest = "__".join(lookup.names[1:])
            if lookup.lists_all(value):
                rest = rest.removesuffix("__exact") + "__in"
            model = field.related_model
            yield "__".join(lookup.names), every_row(model).filter(alive(model), condition(model, {rest: value}))


def _few(rows: QuerySet[Any]) -> list[Key] | None:
    keys = keys_in(rows[: _MOST_ROWS + 1])
    return keys if len(keys) <= _MOST_ROWS else None


def _keys(stored: list[list[str]] | None) -> list[Key]:
    return [tuple(key) for key in stored or ()]
