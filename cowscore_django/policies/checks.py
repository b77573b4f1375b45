"""System checks of POLICIES. A misspelt rule would otherwise match nothing, in silence."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model

from cowscore_django.host.selectors import UnknownName, resolve, selected_field
from cowscore_django.policies.rules import RowRule, parse
from cowscore_django.spelling import did_you_mean


@checks.register("cowscore")
def check_policies(**kwargs: Any) -> list[checks.CheckMessage]:
    given = getattr(settings, "COWSCORE", {})
    entries = given.get("POLICIES", []) if isinstance(given, Mapping) else []
    if not isinstance(entries, list | tuple):
        return []  # the check of COWSCORE itself reports this
    found: list[checks.CheckMessage] = []
    for place, entry in enumerate(entries, 1):
        where = f"Rule {place} of COWSCORE['POLICIES']"
        try:
            rule = parse(entry, place)
        except ImproperlyConfigured as error:
            hint = 'A rule looks like {"name": "hands off users", "model": "auth.User", "then": "reject"}.'
            found.append(checks.Error(f"{where}: {error}", hint=hint, id="cowscore.E101"))
            continue
        if isinstance(rule, RowRule):
            found.extend(_names(rule, where))
    return found


def _names(rule: RowRule, where: str) -> Iterator[checks.Error]:
    if rule.model == "*":
        return
    hint = 'Name a model, a table or "*"; fields go under "fields".'
    try:
        model, field = resolve(rule.model)
    except UnknownName as error:
        suggestion = did_you_mean(error.name, error.choices, quote="'")
        hint = f"{hint} {suggestion}".strip()
    else:
        if model and not field:
            yield from _fields(rule, model, where)
        if not field or (model and selected_field(model, field).many_to_many):  # that selects the link table
            return
    yield checks.Error(f"{where}: there is no model {rule.model!r}.", hint=hint, id="cowscore.E102")


def _fields(rule: RowRule, model: type[Model], where: str) -> Iterator[checks.Error]:
    meta = model._meta
    for name in rule.fields:
        try:
            field = selected_field(model, name)
        except UnknownName as error:
            hint = error.hint(quote="'")
            yield checks.Error(f"{where}: {meta.label} has no field {name!r}.", hint=hint, id="cowscore.E103")
            continue
        if not field.many_to_many and (home := field.model._meta).db_table != meta.db_table:
            message = f"{where}: {name!r} is stored in the table of {home.label}, so the rule would never match."
            yield checks.Error(message, hint=f"Name {home.label} as its model.", id="cowscore.E103")
