"""Tell Redis servers apart, and reach one again from another process."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from inspect import iscoroutinefunction
from typing import Any
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.utils.crypto import salted_hmac

from cowscore_django.errors import BadRequest, Unsupported

Options = tuple[tuple[str, Any], ...]
_WANTED = ("host", "port", "path", "db", "username", "password", "socket_timeout", "socket_connect_timeout")
_REPLY_FORM = ("protocol", "legacy_responses", "decode_responses", "encoding", "encoding_errors")
_DEEPEST = 6


def options_of(client: Any) -> Options:
    """What a plain client needs to reach the same server and database as the host's `client`."""
    pool = client.connection_pool
    given = dict(pool.connection_kwargs)
    if hasattr(pool, "sentinel_manager"):
        given["host"], given["port"] = pool.master_address or _master(pool)
    if provider := given.get("credential_provider"):
        *user, given["password"] = provider.get_credentials()
        given["username"] = user[0] if user else None
    found = {
        "unix_socket_path" if name == "path" else name: value
        for name, value in given.items()
        if (name in _WANTED or name.startswith("ssl_")) and isinstance(value, str | int | float)
    }
    found["ssl"] = "SSL" in pool.connection_class.__name__
    return tuple(sorted(found.items()))


def _master(pool: Any) -> Any:
    """A pool knows its master only once it has connected. An async one cannot be asked from here."""
    if iscoroutinefunction(pool.get_master_address):
        raise Unsupported("A session cannot be the first to use an async client of Redis Sentinel.")
    return pool.get_master_address()


def address(options: Options) -> str:
    given = dict(options)
    host = str(given.get("host", "localhost")).replace("localhost", "127.0.0.1")
    return f"{given.get('unix_socket_path') or host + ':' + str(given.get('port', 6379))}/{given.get('db', 0)}"


def reply_form(client: Any) -> Options:
    given = client.connection_pool.connection_kwargs
    return tuple((name, given[name]) for name in _REPLY_FORM if name in given)


@lru_cache(maxsize=32)
def client_for(options: Options, form: Options) -> Any:
    import redis

    return redis.Redis(**dict(options), **dict(form))


@lru_cache(maxsize=32)
def reader(options: Options) -> Any:
    """A client whose replies are Redis's own: bytes, numbers and lists. Call it outside the session."""
    return connect(dict(options))


def raw(client: Any) -> Any:
    client.response_callbacks = {}
    return client


@lru_cache(maxsize=32)
def recipe(options: Options) -> dict[str, Any]:
    """For the journal. A password that is in the settings or the environment is left there, and only marked."""
    kept = dict(options)
    if (password := kept.get("password")) and password in _known_texts():
        kept["password_mark"] = _mark(kept.pop("password"))
    return kept


def connect(recipe: dict[str, Any]) -> Any:
    import redis

    options = dict(recipe)
    if mark := options.pop("password_mark", None):
        options["password"] = next((text for text in _known_texts() if _mark(text) == mark), None)
        if options["password"] is None:
            raise BadRequest("The password of Redis has changed since the session ran.")
    return raw(redis.Redis(**options, protocol=2))


def _mark(password: str) -> str:
    return salted_hmac("cowscore.redis", password, algorithm="sha256").hexdigest()


def _known_texts() -> Iterator[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some settings are deprecated
        values = [getattr(settings, name, None) for name in dir(settings) if name.isupper()]
    for text in _texts([*values, *os.environ.values()], 0):
        yield text
        with suppress(ValueError):
            if "://" in text and (password := urlsplit(text).password):
                yield unquote(password)


def _texts(value: object, depth: int) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif depth < _DEEPEST and issubclass(type(value), dict | list | tuple):  # not isinstance, which wakes lazy objects
        for item in value.values() if isinstance(value, Mapping) else value:  # type: ignore[attr-defined]
            yield from _texts(item, depth + 1)
