"""System checks of POLICIES. A misspelt rule would otherwise match nothing, in silence."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model

from cowscore_django.policies.rules import RowRule, parse, suggest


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
    models = {model._meta.label: model for model in apps.get_models(include_auto_created=True)}
    known = {label.lower(): model for label, model in models.items()}
    known |= {model._meta.db_table.lower(): model for model in models.values() if not model._meta.proxy}
    if model := known.get(rule.model.lower()):
        yield from _fields(rule, model, where)
        return
    app, dot, _ = rule.model.partition(".")
    owner, _, field = rule.model.lower().rpartition(".")
    if owner in known and any(link.name.lower() == field for link in known[owner]._meta.many_to_many):
        return
    # Any other name may be a table without a model, in a schema of its own or not.
    if not rule.model or (dot and (app in apps.app_configs or not rule.model.islower() or "*" in rule.model)):
        hint = f'Name a model, a table or "*"; fields go under "fields".{suggest(rule.model, models)}'
        yield checks.Error(f"{where}: there is no model {rule.model!r}.", hint=hint, id="cowscore.E102")
    elif namesake := next((label for label in models if label.partition(".")[2] == rule.model), None):
        hint = f"Did you mean {namesake!r}?"
        yield checks.Error(f"{where}: {rule.model!r} lacks its app's label.", hint=hint, id="cowscore.E102")


def _fields(rule: RowRule, model: type[Model], where: str) -> Iterator[checks.Error]:
    meta = model._meta
    fields = {name: field for field in meta.concrete_fields for name in (field.name, field.column or field.name)}
    links = [field.name for field in meta.many_to_many]
    for name in rule.fields:
        if name in links:
            continue
        if name not in fields:
            hint = suggest(name, [*fields, *links]).strip() or f"It has {', '.join(sorted([*fields, *links]))}."
            yield checks.Error(f"{where}: {meta.label} has no field {name!r}.", hint=hint, id="cowscore.E103")
        elif (home := fields[name].model._meta).db_table != meta.db_table:
            message = f"{where}: {name!r} is stored in the table of {home.label}, so the rule would never match."
            yield checks.Error(message, hint=f"Name {home.label} as its model.", id="cowscore.E103")
