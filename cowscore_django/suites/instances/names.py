"""Which placeholders a task has, and what tells two of its instances apart."""

from collections.abc import Mapping
from typing import Any

from cowscore_django.models import Task
from cowscore_django.suites import entries, placeholders


def defined(definition: entries.Definition) -> set[str]:
    """The names that `setup` and `vars` give."""
    return {step["save"] for step in definition.get("setup", ()) if "save" in step} | set(definition.get("vars", ()))


def paths(task: Task) -> set[str]:
    """The placeholders that get their values when a session opens."""
    definition, names = task.definition, defined(task.definition)
    others = {key: value for key, value in definition.items() if key != "reference"}
    found = set(placeholders.paths_in([task.prompt, others]))
    for script in entries.scripts_of(definition):
        own = {step.get("save") for step in script}  # a response may be saved as "today"
        found.update(path for path in placeholders.paths_in(script) if placeholders.name_of(path) not in own)
    return {path for path in found if placeholders.is_known(path, names)}


def varies(task: Task) -> bool:
    """Whether each session needs an instance of its own."""
    return bool(task.definition.get("setup") or task.definition.get("vars") or paths(task))


def is_same(frozen: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether two sessions were asked the same about the same rows, so that one can be the other's reference."""
    one, two = (each.get("instance", {}) for each in (frozen, other))
    asked, theirs = one.get("asked", {}), two.get("asked", {})
    same_rows = all((one.get(key) or None) == (two.get(key) or None) for key in ("setup", "drawn"))
    return same_rows and all(asked[path] == theirs[path] for path in asked.keys() & theirs.keys())


def setup_of(frozen: Mapping[str, Any]) -> str | None:
    """The id of the set-up session that a frozen task rests on."""
    return frozen.get("instance", {}).get("setup") or None
