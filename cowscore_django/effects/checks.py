"""System checks of COWSCORE["EFFECTS"]."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from django.conf import settings
from django.core.checks import Error, register
from django.utils.module_loading import import_string

from cowscore_django.effects.adapter import Adapter
from cowscore_django.spelling import nearest

_KEYS = ("tasks", "http_allow", "http_stubs", "unknown", "allow", "adapters")
_RULES = ("run", "hold", "drop")
_HOST = re.compile(r"([\w*.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?")
_ALLOWED = re.compile(r"/.*|[\w.+-]+|([\w*.-]+|\[[0-9a-fA-F:.]+\]):(\d{1,5}|\*)")


@register("cowscore")
def check_effects(**kwargs: Any) -> list[Error]:
    given = getattr(settings, "COWSCORE", {})
    effects = given.get("EFFECTS", {}) if isinstance(given, Mapping) else {}
    return list(_problems(effects)) if isinstance(effects, Mapping) else []


def _problems(effects: Mapping[Any, Any]) -> Iterator[Error]:
    for key in effects:
        if key not in _KEYS:
            yield _error(201, f"has the unknown key {key!r}.", nearest(key, _KEYS, quote="'"))

    rules, example = effects.get("tasks", {}), "For example: {'shop.tasks.charge_*': 'hold'}."
    if not isinstance(rules, Mapping):
        yield _error(202, "needs a dict under 'tasks'.", example)
    else:
        for pattern, rule in rules.items():
            if not isinstance(pattern, str) or rule not in _RULES:
                hint = f"Map a task's name, or a pattern, to 'run', 'hold' or 'drop'. {example}"
                yield _error(202, f"has the task rule {pattern!r}: {rule!r}.", hint)

    hosts, example = effects.get("http_allow", []), "For example: ['search.internal:9200', '*.example.com']."
    if not isinstance(hosts, list | tuple):
        yield _error(203, "needs a list under 'http_allow'.", example)
    else:
        for number, host in enumerate(hosts, 1):
            if not isinstance(host, str) or not _HOST.fullmatch(host):
                # Not quoted, because a URL pasted here may hold a password.
                hint = f"Give a host name or address, with a port if you like, but no scheme or path. {example}"
                yield _error(203, f"has an entry under 'http_allow' (number {number}) that is not a host.", hint)

    paths, example = effects.get("adapters", []), "For example: ['shop.agents.SearchAdapter']."
    if not isinstance(paths, list | tuple):
        yield _error(204, "needs a list under 'adapters'.", example)
    else:
        for path in paths:
            if problem := _adapter_problem(path):
                yield _error(204, f"names the adapter {path!r}, but {problem}.", example)

    yield from _gate_problems(effects)
    yield from _stub_problems(effects.get("http_stubs", {}))


def _gate_problems(effects: Mapping[Any, Any]) -> Iterator[Error]:
    if effects.get("unknown", "record") not in ("record", "block"):
        yield _error(205, f"has {effects['unknown']!r} under 'unknown'.", "Give 'record' or 'block'.")
    entries = effects.get("allow", [])
    hint = (
        "Give 'host:port', an absolute path or a program's name: ['mongo.internal:27017', '/srv/exports', 'convert']."
    )
    if not isinstance(entries, list | tuple):
        yield _error(206, "needs a list under 'allow'.", hint)
        return
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, str | PurePath) or not _ALLOWED.fullmatch(str(entry)):
            yield _error(206, f"has an entry under 'allow' (number {number}) that it cannot use.", hint)


def _stub_problems(stubs: object) -> Iterator[Error]:
    example = "For example: {'api.payments.example/v1/charges*': {'status': 201, 'json': {'id': 'ch_1'}}}."
    if not isinstance(stubs, Mapping):
        yield _error(207, "needs a dict under 'http_stubs'.", example)
        return
    for number, (pattern, answer) in enumerate(stubs.items(), 1):
        if problem := _stub_problem(pattern, answer):
            yield _error(207, f"has a stub (number {number}) {problem}.", example)


def _stub_problem(pattern: object, answer: object) -> str:
    if not isinstance(pattern, str) or "://" in pattern or not _HOST.fullmatch(pattern.partition("/")[0]):
        return "whose key is not a host, with a port and a path if you like, but no scheme"
    if "?" in pattern and "=" in pattern:
        return "whose key has a query string, and only the path is compared"
    if not isinstance(answer, Mapping) or answer.keys() - {"status", "json"}:
        return "whose answer is not a dict of 'status' and 'json'"
    status = answer.get("status", 200)
    if not isinstance(status, int) or status not in range(200, 600):
        return "whose status is not a number from 200 to 599"
    try:
        json.dumps(answer.get("json"))
    except (TypeError, ValueError):
        return "whose 'json' cannot be written as JSON"
    return ""


def _adapter_problem(path: Any) -> str:
    try:
        found = import_string(str(path))
    except ImportError as error:
        return str(error)
    if not (isinstance(found, type) and issubclass(found, Adapter)):
        return "it is not a subclass of cowscore_django.adapters.Adapter"
    kind = getattr(found, "kind", None)
    return "" if isinstance(kind, str) and 0 < len(kind) <= 20 else "its `kind` is not a word of 20 characters at most"


def _error(number: int, problem: str, hint: str) -> Error:
    return Error(f"COWSCORE['EFFECTS'] {problem}", hint=hint, id=f"cowscore.E{number}")
