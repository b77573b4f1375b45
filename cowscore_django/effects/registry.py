"""The adapters in use: the host's own, then ours."""

import json
from functools import cache

from django.utils.module_loading import import_string

from cowscore_django.conf import config
from cowscore_django.effects.adapter import Adapter, untagged
from cowscore_django.effects.cache import CacheAdapter
from cowscore_django.effects.cacheops import CacheopsAdapter
from cowscore_django.effects.channels import ChannelsAdapter
from cowscore_django.effects.email import EmailAdapter
from cowscore_django.effects.files import FileAdapter
from cowscore_django.effects.http import HttpAdapter
from cowscore_django.effects.redis import RedisAdapter
from cowscore_django.effects.tasks.celery import CeleryAdapter
from cowscore_django.effects.tasks.django_tasks import BackportAdapter, DjangoTasksAdapter
from cowscore_django.effects.tasks.dramatiq import DramatiqAdapter
from cowscore_django.effects.tasks.huey import HueyAdapter
from cowscore_django.effects.tasks.rq import RqAdapter
from cowscore_django.errors import BadRequest, Disabled

_OURS: tuple[type[Adapter], ...] = (
    CeleryAdapter,
    DjangoTasksAdapter,
    BackportAdapter,
    RqAdapter,
    DramatiqAdapter,
    HueyAdapter,
    EmailAdapter,
    CacheAdapter,
    CacheopsAdapter,
    RedisAdapter,
    ChannelsAdapter,
    FileAdapter,
    HttpAdapter,
)
_installed: dict[type[Adapter], Adapter] = {}


def adapters() -> list[Adapter]:
    """Installs those that are new. It raises `Disabled` if one of the host's fails, since its channel would leak."""
    return _adapters(tuple(config().effects.get("adapters", ())))


@cache
def _adapters(paths: tuple[str, ...]) -> list[Adapter]:
    found = [_instance(cls) for cls in _OURS]  # ours go in first, so that a host's adapter sees each call before them
    for path in paths:
        try:
            found.insert(0, _instance(import_string(path)))
        except Exception as error:
            raise Disabled(f"The adapter {path} could not be installed: {type(error).__name__}: {error}") from error
    return found


def _instance(cls: type[Adapter]) -> Adapter:
    if cls not in _installed:
        adapter = cls()
        adapter.install()
        _installed[cls] = adapter
    return _installed[cls]


def for_payload(kind: str, payload: bytes) -> tuple[Adapter, bytes]:
    """The adapter that can release a held effect, and what to hand it."""
    name, own = untagged(payload)
    name = name or (json.loads(own)["library"] if kind == "task" else kind)
    for adapter in adapters():
        if adapter.name == name:
            return adapter, own
    raise BadRequest(f'This effect was held by {name}, which is no longer in COWSCORE["EFFECTS"]["adapters"].')
