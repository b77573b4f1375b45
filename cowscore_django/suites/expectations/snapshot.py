"""Freeze a task when a session opens: store its definition and the rows that it is about."""

from typing import Any

from cowscore_django.conf import config
from cowscore_django.errors import TaskError
from cowscore_django.host.models import Model
from cowscore_django.host.selectors import as_stored, selects_model
from cowscore_django.host.soft_deletes import soft_delete_fields
from cowscore_django.models import Session, Task
from cowscore_django.suites import entries
from cowscore_django.suites.expectations import baseline, subjects
from cowscore_django.suites.expectations.checker import Checker
from cowscore_django.suites.fields import find_model
from cowscore_django.suites.problems import Mistake
from cowscore_django.suites.queries.conditions import clauses
from cowscore_django.suites.references.standing import alternatives
from cowscore_django.suites.store import dump, masked_lookups
from cowscore_django.suites.tenants import in_tenant


def freeze(task: Task, role: str) -> dict[str, Any]:
    """The task as a session opened now must see it. Runs on the real data; raises TaskError for the task's faults."""
    tenant = task.definition.get("tenant")
    with in_tenant(tenant):
        frozen = _definition(task) | ({"tenant": tenant} if tenant else {})
    return frozen | {"references": [] if role == Session.Role.REFERENCE else alternatives(task)}


def _definition(task: Task) -> dict[str, Any]:
    definition = task.definition
    compare = {as_stored(text): mode for text, mode in definition.get("compare", {}).items()}
    expect = definition.get("expect", [])
    return {
        "slug": task.slug,
        "prompt": task.prompt,
        "expect": [
            _entry(entry, f'The expectation "{name}"', compare, required=True) | {"name": name}
            for entry, name in zip(expect, entries.names_of(expect), strict=True)
        ],
        "allow": [
            _entry(entry, f"Entry {number} of allow", compare, required=False)
            for number, entry in enumerate(definition.get("allow", []), 1)
        ],
        "ignore": [as_stored(text) for text in entries.listed(definition.get("ignore"))],
        "compare": compare,
        "answer": definition.get("answer"),
        "scripted": bool(entries.scripts_of(definition)),
    }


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
            where = " ".join(dump(masked_lookups(model, entry["where"])).split())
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
