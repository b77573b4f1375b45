"""Read the entries of POLICIES."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from cowscore_django.policies.views import OperationView
from cowscore_django.spelling import did_you_mean

DECISIONS = ("allow", "flag", "confirm", "reject")  # from the mildest
ACTIONS = ("insert", "update", "delete")
_KEYS = ("name", "model", "actions", "fields", "rows_over", "then", "reason")


@dataclass(frozen=True)
class RowRule:
    name: str
    then: str
    model: str
    actions: frozenset[str]  # empty: any
    fields: tuple[str, ...]
    rows_over: int
    reason: str


@dataclass(frozen=True)
class CodeRule:
    name: str
    function: Callable[[OperationView], Any]


def parse(entry: object, place: int) -> RowRule | CodeRule:
    """The rule at `place`, from 1. Raises ImproperlyConfigured with a sentence that names the fault."""
    if isinstance(entry, Mapping):
        return _row_rule(entry, place)
    try:
        function = import_string(entry) if isinstance(entry, str) else entry
    except ImportError as error:
        raise ImproperlyConfigured(f"{entry!r} cannot be imported: {error}") from error
    if not callable(function):
        raise ImproperlyConfigured(f"{entry!r} is neither a dict nor the dotted path of a function.")
    return CodeRule(entry if isinstance(entry, str) else getattr(function, "__name__", f"rule {place}"), function)


def _row_rule(entry: Mapping[str, Any], place: int) -> RowRule:
    for key in entry:
        if key not in _KEYS:
            hint = did_you_mean(key, _KEYS, quote="'")
            raise ImproperlyConfigured(f"{key!r} is not one of its keys: {', '.join(_KEYS)}. {hint}".strip())
    for key in ("name", "model", "reason"):
        if not isinstance(entry.get(key, ""), str):
            raise ImproperlyConfigured(f"{key!r} must be a string.")
    if entry.get("then") not in DECISIONS:
        raise ImproperlyConfigured(f"'then' must be one of {', '.join(DECISIONS)}, not {entry.get('then')!r}.")
    rows_over = entry.get("rows_over", 0)
    if isinstance(rows_over, bool) or not isinstance(rows_over, int) or rows_over < 0:
        raise ImproperlyConfigured(f"'rows_over' must be a whole number, 0 or more, not {rows_over!r}.")
    actions = ["insert" if action == "create" else action for action in _strings(entry, "actions")]
    for action in actions:
        if action not in ACTIONS:
            raise ImproperlyConfigured(f"{action!r} is not one of the actions: {', '.join(ACTIONS)}.")
    return RowRule(
        name=entry.get("name") or f"rule {place}",
        then=entry["then"],
        model=entry.get("model", "*"),
        actions=frozenset(actions),
        fields=_strings(entry, "fields"),
        rows_over=rows_over,
        reason=entry.get("reason", ""),
    )


def _strings(entry: Mapping[str, Any], key: str) -> tuple[str, ...]:
    if key not in entry:
        return ()
    items = entry[key]
    if not isinstance(items, list | tuple | set) or not items or not all(isinstance(item, str) for item in items):
        raise ImproperlyConfigured(f"{key!r} must be a list of one or more strings, not {items!r}.")
    return tuple(items)
