"""Tasks in the database."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db import DEFAULT_DB_ALIAS, transaction
from django.utils import timezone

from cowscore_django.errors import BadRequest, UnknownTask
from cowscore_django.host.models import Model
from cowscore_django.models import Reference, Task
from cowscore_django.redaction import MASK, Masker
from cowscore_django.spelling import nearest
from cowscore_django.suites import entries
from cowscore_django.suites.fields import find_model
from cowscore_django.suites.problems import Mistake, brief
from cowscore_django.suites.queries.conditions import NOT
from cowscore_django.suites.queries.lookups import parse

# PostgreSQL keeps no order of keys. This is the order in which people write them.
_ORDER = (
    *(
        "name",
        "one",
        "create",
        "update",
        "delete",
        "email",
        "request",
        "where",
        "set",
        "values",
        "may_change",
        "count",
        "after",
        "min",
        "max",
    ),
    *("method", "path", "query", "json", "form", "headers", "save"),
    *("tenant", "setup", "vars", "reference", "expect", "allow", "forbid", "checks", "ignore", "compare", "answer"),
)


@dataclass(frozen=True)
class Loaded:
    task: Task
    action: str  # created, updated or unchanged


def get_task(task: Task | str) -> Task:
    """Fresh from the database."""
    slug = task.slug if isinstance(task, Task) else task
    if not isinstance(slug, str):
        raise BadRequest("A task is named by its slug, which is text.")
    slug = Masker().text(slug)
    if found := Task.objects.filter(slug=slug).first():
        return found
    hint = nearest(slug, Task.objects.values_list("slug", flat=True)) or "Load some with `cowscore load FILE`."
    raise UnknownTask(f"There is no task {brief(slug)}. {hint}")


def store(tasks: Mapping[str, tuple[dict[str, Any], str]]) -> list[Loaded]:
    """`tasks` maps each slug to its definition, and to the file and line that it came from."""
    loaded = {}
    with transaction.atomic(DEFAULT_DB_ALIAS):
        for slug, (entry, place) in sorted(tasks.items()):  # two loads at once lock rows in the same order
            definition = {key: value for key, value in entry.items() if key not in ("slug", "prompt", "tags")}
            values = {"prompt": entry["prompt"], "tags": entries.listed(entry.get("tags")), "definition": definition}
            task, created = Task.objects.get_or_create(slug=slug, defaults={**values, "source": place})
            changed = any(getattr(task, name) != value for name, value in values.items())
            if changed or task.source != place:
                stamp = timezone.now() if changed else task.updated_at
                Task.objects.filter(pk=task.pk).update(**values, source=place, updated_at=stamp)
                task = Task.objects.get(pk=task.pk)
                # A replay of requests that the file no longer has is no longer a right way to do the task.
                scripts = [entries.digest(script) for script in entries.scripts_of(task.definition)]
                replays = Reference.objects.filter(task=task, kind=Reference.Kind.REPLAYED, retired_at=None)
                replays.exclude(script__in=scripts).update(retired_at=timezone.now())
            loaded[slug] = Loaded(task, "created" if created else "updated" if changed else "unchanged")
    return [loaded[slug] for slug in tasks]


def as_yaml(task: Task) -> str:
    """The task's definition, masked."""
    shown = masked(task.definition)
    return dump(shown) if shown else ""


def masked(definition: Mapping[str, Any]) -> dict[str, Any]:
    """With its keys in the usual order."""
    shown = _ordered(definition)
    for key in shown.keys() & {"setup", "expect", "allow", "forbid"}:
        shown[key] = [_masked_entry(_ordered(entry)) for entry in shown[key]]
    if "vars" in shown:
        shown["vars"] = {name: _masked_entry(entry) for name, entry in shown["vars"].items()}
    if scripts := entries.scripts_of(shown):
        scripts = [[Masker().data(_ordered(request)) for request in script] for script in scripts]
        shown["reference"] = scripts if len(scripts) > 1 else scripts[0]
    return shown


def dump(data: Any, inline: bool = True) -> str:
    import yaml

    return yaml.safe_dump(
        data, sort_keys=False, allow_unicode=True, default_flow_style=None if inline else False, width=110
    )


def masked_lookups(model: Model, lookups: Any) -> Any:
    if isinstance(lookups, list):
        return [masked_lookups(model, mapping) for mapping in lookups]
    return {
        text: masked_lookups(model, value)
        if text == NOT
        else MASK
        if parse(model, text).secret
        else Masker().data(value)
        for text, value in lookups.items()
    }


def where_in_words(model: Model, where: Any) -> str:
    return " ".join(dump(masked_lookups(model, where)).split())


def _masked_entry(entry: dict[str, Any]) -> Any:
    try:
        if entry.keys() & {"method", "request", "email"}:
            return Masker().data(entry)
        model = find_model(next(entry[key] for key in (*entries.ACTIONS, "one", "count") if key in entry))
        return entry | {key: masked_lookups(model, entry[key]) for key in entry.keys() & {"where", "set", "values"}}
    except Mistake:  # the model has changed since
        return Masker().data(entry)


def _ordered(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {key: mapping[key] for key in (*_ORDER, *mapping) if key in mapping}
