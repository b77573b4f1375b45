"""Freeze a task when a session opens: store its definition and the rows that it is about."""

from typing import Any

from cowscore_django.conf import config
from cowscore_django.context import outside
from cowscore_django.errors import TaskError
from cowscore_django.host.models import Model
from cowscore_django.host.selectors import as_stored, selects_model
from cowscore_django.host.soft_deletes import soft_delete_fields
from cowscore_django.models import Session, Task
from cowscore_django.redaction import Masker
from cowscore_django.suites import entries, placeholders
from cowscore_django.suites.expectations import baseline, subjects
from cowscore_django.suites.expectations.checker import Checker
from cowscore_django.suites.fields import find_model, keys_in
from cowscore_django.suites.instances import filling, names
from cowscore_django.suites.instances.variables import Instance
from cowscore_django.suites.problems import Mistake
from cowscore_django.suites.queries.conditions import clauses
from cowscore_django.suites.references.standing import alternatives
from cowscore_django.suites.store import where_in_words
from cowscore_django.suites.tenants import in_tenant


def freeze(task: Task, role: str, instance: Instance | None = None) -> dict[str, Any]:
    """
    The task as a session opened now must see it. Runs on the real data, with the instance's set-up on top. Raises
    TaskError for the task's faults.
    """
    if instance is None and names.varies(task):
        raise TaskError(f'"{task.slug}" has a set-up or placeholders, so open it with cowscore_django.open_session.')
    tenant, definition, prompt = task.definition.get("tenant"), task.definition, task.prompt
    frozen = {"slug": task.slug} | ({"tenant": tenant} if tenant else {})
    with in_tenant(tenant):
        if instance:
            instance.draw_variables()
            with subjects.blaming("The task, with its values filled in,"):
                definition = filling.definition(definition, instance.values)
            prompt = Masker().text(placeholders.fill_known(prompt, instance.values, str))
            frozen["instance"] = instance.as_json()
        frozen |= {"prompt": prompt} | _rows(definition) | _conduct(definition)
    with outside():
        return frozen | {"references": [] if role == Session.Role.REFERENCE else alternatives(task, frozen)}


def _rows(definition: entries.Definition) -> dict[str, Any]:
    compare = {as_stored(text): mode for text, mode in definition.get("compare", {}).items()}
    expect = definition.get("expect", [])
    return {
        "expect": [
            _entry(entry, f'The expectation "{name}"', compare, required=True) | {"name": name}
            for entry, name in zip(expect, entries.names_of(expect), strict=True)
            if entries.is_about_rows(entry)
        ],
        "allow": [
            _entry(entry, f"Entry {number} of allow", compare, required=False)
            for number, entry in enumerate(definition.get("allow", []), 1)
            if entries.is_about_rows(entry)
        ],
        "ignore": [as_stored(text) for text in entries.listed(definition.get("ignore"))],
        "compare": compare,
        "answer": definition.get("answer"),
        "scripted": bool(entries.scripts_of(definition)),
    }


def _conduct(definition: entries.Definition) -> dict[str, Any]:
    """Empty for a task with none of these keys."""
    expect = definition.get("expect", [])
    found = {
        "emails": [
            {"name": name, "email": entry["email"], "after": entries.listed(entry.get("after"))}
            | dict(zip(("min", "max"), entries.bounds_of(entry), strict=True))
            for entry, name in zip(expect, entries.names_of(expect), strict=True)
            if "email" in entry
        ],
        "allowed_emails": [entry["email"] for entry in definition.get("allow", ()) if "email" in entry],
        "forbid": [_forbidden(entry, number) for number, entry in enumerate(definition.get("forbid", ()), 1)],
        "checks": entries.listed(definition.get("checks")),
    }
    return found if any(found.values()) else {}


def _forbidden(entry: entries.Definition, number: int) -> entries.Definition:
    """Its `where` may find any number of rows, since those beyond the limit are looked up at finishing."""
    if not entries.is_about_rows(entry):
        return entry
    what, everywhere = f"Entry {number} of forbid", {key: value for key, value in entry.items() if key != "where"}
    frozen = _entry(everywhere, what, {}, required=False)
    if "where" not in entry:
        return frozen
    with subjects.blaming(what):
        rows = subjects.matching(find_model(frozen["model"]), entry["where"], frozen["wanted"], hidden=True)
        return frozen | {"where": entry["where"], "keys": keys_in(rows[: config().limits.rows])}


def _entry(entry: entries.Definition, what: str, compare: dict[str, str], required: bool) -> dict[str, Any]:
    with subjects.blaming(what):
        verb, wanted = entries.verb_of(entry), entries.wanted_of(entry) or {}
        model = find_model(entry[verb])
        if required and selects_model(config().unscored, model):
            raise Mistake(f"{model._meta.label} is in IGNORE or TRANSIENT, so its changes are never scored.")
        if verb == "update" and _only_deletes(model, wanted):
            verb, wanted = "delete", {}
        least, most = entries.bounds_of(entry)
        frozen = {
            "action": entries.ACTIONS[verb],
            "model": model._meta.label,
            "wanted": wanted,
            "may_change": entries.listed(entry.get("may_change")),
            "min": least,
            "max": most,
            "after": entries.listed(entry.get("after")),
            "rows": None,
        }
        checker = Checker(model, wanted, compare)
        if verb == "create" and required:
            return frozen | {"fitting": baseline.fitting_rows(checker), "baseline": baseline.note(checker, [])}
        if verb == "create" or "where" not in entry:
            return frozen

        limit = config().limits.rows
        keys, only_hidden = subjects.find(model, entry["where"], wanted, limit + 1)
        if len(keys) > limit:
            raise TaskError(f"{what} finds more than {limit:,} rows, the most that a session may change. Narrow it.")
        if required and len(keys) < max(least or 0, 1):
            where = where_in_words(model, entry["where"])
            found = f"only {len(keys)} of the {least} rows" if keys else "no row"
            raise TaskError(f"{what} finds {found} of {model._meta.label} where {where}.")
        rows = subjects.describe(model, keys, named=required)
        hidden = set(keys).difference(checker.living(keys))
        frozen |= {"rows": rows, "before": checker.before(keys), "hidden": sorted(hidden)}
        frozen |= {"where": entry["where"], "only_hidden": only_hidden}
        return frozen | ({"baseline": baseline.note(checker, keys)} if required else {})


def _only_deletes(model: Model, wanted: Any) -> bool:
    """Setting a SOFT_DELETE field is a delete, however the task puts it."""
    found = clauses(model, wanted)
    if len(found) != 1 or found[0].negated:
        return False
    lookup, value = found[0].groups[0].items[0]
    sets = (lookup.operator == "isnull" and value is False) or (lookup.operator == "exact" and value is True)
    return sets and lookup.fields[0] in soft_delete_fields(model)
