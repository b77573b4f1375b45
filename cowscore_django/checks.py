"""System checks for the COWSCORE setting and the host's set-up. None of them queries the database."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning, register
from django.db import DEFAULT_DB_ALIAS, connections
from django.utils.module_loading import import_string

from cowscore_django import driver
from cowscore_django.conf import KEYS, PRESETS, SELECTOR_KEYS, BadPreset, Limits, preset_settings
from cowscore_django.errors import BadRequest
from cowscore_django.host.products import PRODUCTS
from cowscore_django.host.selectors import UnknownName, resolve
from cowscore_django.protocols import registry
from cowscore_django.scoring.inputs import excuses
from cowscore_django.spelling import nearest
from cowscore_django.transport.target import Target

MIDDLEWARE = "cowscore_django.middleware.AgentSessionMiddleware"
_LIMITS = [limit.name for limit in fields(Limits)]
_RULES = (*excuses.OPTIONAL, *PRODUCTS)
_DATABASE = ("HOST", "PORT", "NAME", "USER", "PASSWORD", "OPTIONS", "DIRECT")


def _number(value: Any, least: float = 0) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and least <= value < float("inf")


def _texts(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, str) and item for item in value)


def _addresses(value: Any) -> bool:
    urls = [value] if isinstance(value, str) and value else value or []
    try:
        return _texts(urls) and all(Target.parse(url) for url in urls)
    except BadRequest:
        return False


def _dict_of(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, Mapping) and all(isinstance(k, str) and test(v) for k, v in value.items())


_SELECTORS = (_texts, 'a list of selectors, such as ["shop.Log", "shop.Item.rank", "*.updated_at"]')
_PATHS = (_dict_of(lambda path: isinstance(path, str)), "a dict whose values are dotted paths of functions")
_SHAPES: dict[str, tuple[Callable[[Any], bool], str]] = {
    **dict.fromkeys(("ENABLED", "RERUN"), (lambda value: isinstance(value, bool), "True or False")),
    "API_KEY": (lambda value: isinstance(value, str | None), "a long random string, or None"),
    "URL_PREFIX": (
        lambda value: isinstance(value, str) and len(value) > 2 and value[0] == value[-1] == "/",
        'a path that starts and ends with a slash, such as "/_cowscore/"',
    ),
    "DATABASE": (_dict_of(lambda _: True), 'a dict such as {"HOST": "db.internal", "PORT": 5432}'),
    "HOLD_SECONDS": (_number, "a number of seconds, 0 or more"),
    "POOL_SIZE": (lambda value: isinstance(value, int) and _number(value, 1), "a whole number, 1 or more"),
    "MAX_CONNECTIONS": (
        lambda value: value is None or (isinstance(value, int) and _number(value, 3)),
        "a whole number, 3 or more, or None for a quarter of PostgreSQL's max_connections",
    ),
    "SESSION_SERVER": (_addresses, 'an address such as "http://127.0.0.1:8001", a list of them, or None'),
    "LIMITS": (_dict_of(lambda value: _number(value) and value > 0), 'a dict of positive numbers: {"rows": 10000}'),
    "REQUIRE_SESSION": (lambda value: isinstance(value, str | None), "the dotted path of a function, or None"),
    **dict.fromkeys(SELECTOR_KEYS, _SELECTORS),
    "UNIQUE": (
        _dict_of(lambda keys: isinstance(keys, list | tuple) and all(key and _texts(key) for key in keys)),
        'a dict of lists of keys, such as {"app.Model": [["project", "number"]]}',
    ),
    "EFFECTS": (_dict_of(lambda _: True), 'a dict such as {"http_allow": ["search.internal"]}'),
    "POLICIES": (lambda value: isinstance(value, list | tuple), "a list of rules"),
    "PRESET": (
        lambda value: value is None or value in PRESETS or (isinstance(value, str) and "." in value),
        f"None, the dotted path of a preset of your own, or one of: {', '.join(PRESETS)}",
    ),
    "AUTO_PROMOTE": (_texts, "a list of agents' labels"),
    "PROMOTION_CHECKS": (_texts, "a list of dotted paths of functions"),
    "RULES_OFF": (_texts, 'a list of the scorer\'s rules, such as ["same-step"]'),
    "PROTOCOLS": (_texts, "a list of dotted paths of classes"),
    "COMPARATORS": _PATHS,
    "SCORERS": _PATHS,
    "WEIGHTS": (_dict_of(_number), 'a dict such as {"shop.Order": 10}'),
    "AGENTS": (_dict_of(lambda _: True), "a dict of agents by name"),
}


@register("cowscore")
def check_setting(**kwargs: Any) -> list[CheckMessage]:
    given = getattr(settings, "COWSCORE", {})
    if not isinstance(given, Mapping):
        return [Error("COWSCORE is not a dict.", hint="Write COWSCORE = {...}, or leave it out.", id="cowscore.E001")]
    return _values("COWSCORE", given)


def _values(name: str, given: Mapping[str, Any]) -> list[CheckMessage]:
    problems = list(_unknown(name, given, KEYS))
    for key, (fits, shape) in _SHAPES.items():
        if key in given and not fits(given[key]):  # the value is not repeated: it may be a secret
            problems.append(Error(f'{name}["{key}"] has a bad value.', hint=f"Use {shape}.", id="cowscore.E003"))
        elif given.get(key):
            problems += _contents(f'{name}["{key}"]', key, given[key])
    return problems


@register("cowscore")
def check_host(**kwargs: Any) -> Iterable[CheckMessage]:
    problems: list[CheckMessage] = []
    install = f'Put MIDDLEWARE.insert(0, "{MIDDLEWARE}") at the end of your settings.'
    middleware = list(settings.MIDDLEWARE or ())
    if MIDDLEWARE not in middleware:
        message = "The middleware is missing, so a request that names a session would change the real data."
        problems.append(Error(message, hint=install, id="cowscore.E006"))
    elif middleware[0] != MIDDLEWARE:
        message = (
            f"{middleware[0]} comes before cowscore's middleware, so what it reads and writes is outside sessions."
        )
        problems.append(Warning(message, hint=install, id="cowscore.W001"))
    if connections[DEFAULT_DB_ALIAS].vendor != "postgresql":
        hint = "Sessions need PostgreSQL 15 or later. All else works, so a test suite on SQLite can silence this."
        problems.append(Warning("The default database is not PostgreSQL.", hint=hint, id="cowscore.W002"))
    elif why := driver.problem():
        message = f"{why} The site works as before, but every session is refused."
        problems.append(Warning(message, hint=driver.REMEDY, id="cowscore.W003"))
    return problems


def _contents(where: str, key: str, value: Any) -> Iterator[CheckMessage]:
    if key == "PRESET" and value not in PRESETS:  # ours name models that only some versions of their product have
        try:
            yield from _values(f"The preset {value}", preset_settings(value))
        except BadPreset as error:
            hint = 'Give the dotted path of a dict, or of a module with a dict called SETTINGS: "myapp.cowscore".'
            yield Error(f"{where} names {value!r}, but {error}.", hint=hint, id="cowscore.E005")
    if key == "LIMITS":
        yield from _unknown(where, value, _LIMITS)
    if key == "DATABASE":
        yield from _unknown(where, [name.upper() for name in value], _DATABASE)
    if key in (*SELECTOR_KEYS, "COMPARATORS", "WEIGHTS"):
        for selector in value:
            yield from _selector(where, selector, needs_field=key == "SOFT_DELETE")
    if key == "RULES_OFF":
        for name in (name for name in value if name not in _RULES):
            yield Error(
                f"{where} has {name!r}, which is no rule.", hint=nearest(name, _RULES, quote="'"), id="cowscore.E002"
            )
    if key == "UNIQUE":
        for selector in (f"{model}.{name}" for model, keys in value.items() for names in keys for name in names):
            yield from _selector(where, selector, needs_field=True)
    if key in ("REQUIRE_SESSION", "PROMOTION_CHECKS", "COMPARATORS", "SCORERS"):
        for path in [value] if isinstance(value, str) else value.values() if isinstance(value, Mapping) else value:
            try:
                problem = "" if callable(import_string(path)) else "it is not a function"
            except ImportError as error:
                problem = str(error)
            if problem:
                hint = 'Give the dotted path of a function, such as "myapp.agents.is_agent".'
                yield Error(f"{where} names {path!r}, but {problem}.", hint=hint, id="cowscore.E005")
    for path in value if key == "PROTOCOLS" else ():
        try:
            registry.load(path)
        except ImportError as error:
            hint = "Give the dotted path of a subclass of cowscore_django.protocols.Exchange."
            yield Error(f"{where} names {path!r}, but {error}.", hint=hint, id="cowscore.E005")


def _unknown(where: str, names: Iterable[Any], known: Iterable[str]) -> Iterator[CheckMessage]:
    for name in names:
        if name not in known:
            hint = nearest(name, known, quote="'")
            yield Error(f"{where} has the unknown key {name!r}.", hint=hint, id="cowscore.E002")


def _selector(where: str, selector: str, needs_field: bool) -> Iterator[CheckMessage]:
    try:
        model, field = resolve(selector)
    except UnknownName as error:
        hint = error.hint(quote="'")
    else:
        whole_table = "." not in selector or (model and not field)
        hint = f'Name a field, such as "{selector}.deleted_at".' if needs_field and whole_table else ""
    if not hint:
        return
    # "Issue" and "audit.*" are only warned of: a site that has one in its settings must still start after an upgrade.
    owner, dot, name = selector.partition(".")
    mild = ("*" in name and owner not in ("*", *apps.app_configs)) if dot else not needs_field
    level, id = (Warning, "cowscore.W004") if mild else (Error, "cowscore.E004")
    yield level(f"{where} has {selector!r}, which selects nothing.", hint=hint, id=id)
