"""The COWSCORE setting, merged with its preset and defaults. `checks.py` explains bad values."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.utils.module_loading import import_string

from cowscore_django.rows.selectors import Selectors

PRESETS = ("plane",)


@dataclass(frozen=True)
class Limits:
    rows: int = 10_000
    operations: int = 2_000
    megabytes: float = 100
    hours: float = 24


@dataclass(frozen=True)
class Config:
    """One attribute for each key of COWSCORE, in lower case."""

    enabled: bool = True
    api_key: str | None = field(default=None, repr=False)
    url_prefix: str = "/_cowscore/"
    database: Mapping[str, Any] = field(default_factory=dict, repr=False)
    hold_seconds: float = 30
    pool_size: int = 8
    max_connections: int | None = None
    session_server: str | Sequence[str] | None = None
    limits: Limits = field(default_factory=Limits)
    require_session: str | None = None
    ignore: Selectors = field(default_factory=Selectors)
    transient: Selectors = field(default_factory=Selectors)
    soft_delete: Selectors = field(default_factory=Selectors)
    redact: Selectors = field(default_factory=Selectors)
    unique: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)
    effects: Mapping[str, Any] = field(default_factory=dict)
    policies: Sequence[Any] = ()
    preset: str | None = None
    auto_promote: Sequence[str] = ()
    promotion_checks: Sequence[str] = ()
    rerun: bool = False
    recomputed: Selectors = field(default_factory=Selectors)
    rules_off: Sequence[str] = ()
    protocols: Sequence[str] = ()
    comparators: Mapping[str, str] = field(default_factory=dict)
    scorers: Mapping[str, str] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)
    agents: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def session_servers(self) -> Sequence[str]:
        given = self.session_server or ()
        return [given] if isinstance(given, str) else given

    @property
    def unscored(self) -> Selectors:
        """IGNORE and TRANSIENT together."""
        return self.ignore | self.transient


KEYS = tuple(option.name.upper() for option in fields(Config))
SELECTOR_KEYS = ("IGNORE", "TRANSIENT", "SOFT_DELETE", "REDACT", "RECOMPUTED")


def has_settings() -> bool:
    """False in the console script, and in a program that uses only the client."""
    return settings.configured or bool(os.environ.get("DJANGO_SETTINGS_MODULE"))


@cache
def config() -> Config:
    given = getattr(settings, "COWSCORE", {}) if has_settings() else {}
    if given.get("PRESET"):
        with suppress(BadPreset):  # the system check reports it, and this runs before the checks do
            given = _extend(preset_settings(given["PRESET"]), given)
    values = {key: value for key, value in given.items() if key in KEYS}
    values.update({key: Selectors(values[key]) for key in SELECTOR_KEYS if key in values})
    values["LIMITS"] = Limits(**values.get("LIMITS", {}))
    return Config(**{key.lower(): value for key, value in values.items()})


class BadPreset(Exception):
    """Its text finishes the sentence: PRESET names this, but …"""


def preset_settings(name: Any) -> Mapping[str, Any]:
    """The values of a preset: one of ours, or the dotted path of a dict or of a module that has one as `SETTINGS`."""
    if name in PRESETS:
        name = f"cowscore_django.presets.{name}"
    if not isinstance(name, str) or "." not in name.strip(".") or name.startswith("."):
        raise BadPreset("it is not a dotted path")
    try:
        found = _module_or_attribute(name)
    except ImportError as error:
        raise BadPreset(f"it does not import: {error}") from error
    values = found if isinstance(found, Mapping) else getattr(found, "SETTINGS", None)
    if not isinstance(values, Mapping):
        raise BadPreset("it is neither a dict nor a module with a dict called SETTINGS")
    if "PRESET" in values:
        raise BadPreset("it has a PRESET of its own")
    return values


def _module_or_attribute(path: str) -> Any:
    try:
        return import_module(path)
    except ModuleNotFoundError as error:
        if error.name != path:  # what is missing is a parent, or something that the module imports
            raise
    return import_string(path)


@cache
def is_session_server() -> bool:
    """Whether this process serves sessions and nothing else."""
    return os.environ.get("COWSCORE_SESSIONS_ONLY", "").strip().lower() not in ("", "0", "false", "no", "off")


def _extend(preset: Any, own: Any) -> Any:
    """The host's entries come first, because the first policy or task pattern that matches decides."""
    if isinstance(preset, Mapping) and isinstance(own, Mapping):
        merged = {key: _extend(preset.get(key), value) for key, value in own.items()}
        return merged | {key: value for key, value in preset.items() if key not in own}
    if isinstance(preset, list | tuple) and isinstance(own, list | tuple):
        return [*own, *preset]
    return own


@receiver(setting_changed)
def _forget(setting: str, **kwargs: Any) -> None:
    if setting == "COWSCORE":
        config.cache_clear()
