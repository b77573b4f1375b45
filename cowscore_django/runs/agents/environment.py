"""The environment of an agent's process: the runner's own, without anything that gives access to the host's data."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from django.conf import settings

from cowscore_django.conf import config, has_settings
from cowscore_django.redaction import Masker, is_secret_name
from cowscore_django.transport.target import Target

_WITHHELD_NAME = re.compile(
    r"^PG[A-Z_]+$|^DJANGO_SETTINGS_MODULE$|^(DJANGO_)?SECRET_KEY|^COWSCORE_API_KEY$"
    r"|(^|_)(DATABASES?|DB|POSTGRES|POSTGRESQL|PGBOUNCER|REDIS|VALKEY|BROKER|CELERY|AMQP|RABBITMQ)(_|$)"
)
_ADDRESS = re.compile(
    r"\b(postgres(ql)?|postgis|psql|pgsql|rediss?|valkeys?|sentinel|(py)?amqps?|sqs)(\+\w+)?://|\bdbname\s*=", re.I
)
# Most programs need these, so they are kept even if one equals a short secret, as when USER and the database's password
# are both "postgres".
_ESSENTIAL = {"PATH", "HOME", "USER", "LOGNAME", "PWD", "TMPDIR", "LANG", "PYTHONPATH", "VIRTUAL_ENV"}
_UNIQUE_LENGTH = 12  # a value this long is unlikely to appear inside another by chance


def agent_environment(target: Target) -> dict[str, str]:
    """Variables are withheld by name and by value, because a host can call them anything."""
    values = {*_keys(target), *_passwords(), *_addresses()}
    kept = {name: value for name, value in os.environ.items() if not _reveals(name, value, values)}
    for name in ("NO_PROXY", "no_proxy"):
        direct = os.environ.get(name) or os.environ.get(name.swapcase())
        kept[name] = direct if direct == "*" else ",".join(filter(None, [direct, "127.0.0.1"]))
    return kept


def masker_for(target: Target) -> Masker:
    """
    A masker for an agent's output. Beside the host's secrets it knows the agent's own, such as its provider's key,
    which a traceback may print.
    """
    masker = Masker()
    masker.learn(_keys(target))
    own = (value for name, value in os.environ.items() if is_secret_name(name) and name not in _ESSENTIAL)
    # A short password is often a plain word, and masking that in an answer would change the verdict.
    masker.learn(value for value in (*own, *_passwords()) if len(value) >= _UNIQUE_LENGTH and value[0] != "/")
    return masker


def _reveals(name: str, value: str, values: set[str]) -> bool:
    """
    Whether this variable must be withheld. `values` are the host's keys, passwords and addresses. A long one counts
    anywhere in the variable; a short one only as a whole word.
    """
    if _WITHHELD_NAME.search(name.upper()) or _ADDRESS.search(value):
        return True
    text = unquote(value)
    distinctive = (item for item in values if len(item) >= _UNIQUE_LENGTH and item[0] != "/")
    # No digit may follow, or "db.internal:5432" would match "db.internal:54321".
    if any(re.search(re.escape(item) + r"(?!\d)", f"{value} {text}") for item in distinctive):
        return True
    return name not in _ESSENTIAL and not values.isdisjoint([value, *re.split(r"""[\s=@,;&"']+""", text)])


def _keys(target: Target) -> list[str]:
    keys: list[object] = [config().api_key, *target.secrets]
    keys += [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS] if has_settings() else []
    return [str(key) for key in keys if key]


def _databases() -> list[Mapping[str, Any]]:
    return [*settings.DATABASES.values(), config().database] if has_settings() else []


def _brokers() -> Iterator[str]:
    for name in ("CELERY_BROKER_URL", "BROKER_URL", "CELERY_RESULT_BACKEND") if has_settings() else ():
        value = getattr(settings, name, None) or ()
        yield from filter(None, value.split(";") if isinstance(value, str) else value)


def _passwords() -> Iterator[str]:
    yield from (str(database["PASSWORD"]) for database in _databases() if database.get("PASSWORD"))
    yield from (unquote(password) for url in _brokers() if (password := urlsplit(url).password))


def _addresses() -> Iterator[str]:
    for database in _databases():
        if host := database.get("HOST"):
            yield from (str(host), f"{host}:{database.get('PORT') or 5432}")
    for url in _brokers():
        parts = urlsplit(url)
        yield from filter(None, (url, parts.hostname, parts.netloc.rpartition("@")[2]))
