"""Every cache gets an overlay: reads fall through to the real one; writes and deletes stay in the session."""

from collections.abc import Callable
from functools import partial
from typing import Any

from asgiref.sync import sync_to_async
from django.core.cache import CacheHandler, caches
from django.core.cache.backends.base import BaseCache
from django.core.cache.backends.dummy import DummyCache

from cowscore_django.context import Active
from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.cache.basic import DjangoCommands
from cowscore_django.effects.cache.redis import Redis
from cowscore_django.effects.cache.releasing import release
from cowscore_django.effects.cache.sorted_sets import SortedSets
from cowscore_django.effects.cache.store import ALIAS, CacheView, privately
from cowscore_django.errors import Unsupported
from cowscore_django.hooks import Function, Inside, divert, divert_family, on_import, patch

_METHODS = {
    name: group for group in (DjangoCommands, Redis, SortedSets) for name in vars(group) if not name.startswith("_")
}


class CacheAdapter(Adapter):
    kind = "cache"
    name = "cache"

    def install(self) -> None:
        methods: dict[str, Inside] = {name: partial(_call, name) for name in _METHODS}
        divert_family(BaseCache, methods | {f"a{name}": partial(_call_async, name) for name in _METHODS})
        _name_caches()
        on_import("django_redis.cache", _refuse_the_rest)
        for name in ("rest_framework.throttling", "ninja.throttling"):
            on_import(name, _guard_throttle)

    def release(self, payload: bytes) -> None:
        release(payload)


def _guard_throttle(module: Any) -> None:
    def allow(active: Active, ask: Function, /, *args: Any, **kwargs: Any) -> Any:
        return True if active.rerun else ask(*args, **kwargs)  # a re-run sends its requests without a pause

    divert(module.SimpleRateThrottle, "throttle_success", privately)
    divert(module.SimpleRateThrottle, "throttle_failure", allow)


def _call(
    name: str, active: Active, original: Callable[..., Any], real: BaseCache, /, *args: Any, **kwargs: Any
) -> Any:
    if isinstance(real, DummyCache):
        return original(real, *args, **kwargs)
    store = CacheView(active, real)
    if name == "get_or_set":  # its default may take long, or wait for a thread
        return DjangoCommands(store).get_or_set(*args, **kwargs)
    with store.overlay.lock:
        return getattr(_METHODS[name](store), name)(*args, **kwargs)


async def _call_async(
    name: str, active: Active, original: object, real: BaseCache, /, *args: Any, **kwargs: Any
) -> Any:
    return await sync_to_async(getattr(real, name))(*args, **kwargs)


def _name_caches() -> None:
    """A cache does not know its own alias, and a host may keep one in a module's variable."""

    def wrap(create: Function) -> Function:
        def create_connection(handler: CacheHandler, alias: str) -> Any:
            made = create(handler, alias)
            setattr(made, ALIAS, alias)
            return made

        return create_connection

    patch(CacheHandler, "create_connection", wrap)
    for alias in caches:
        if made := getattr(caches._connections, alias, None):  # type: ignore[attr-defined]
            setattr(made, ALIAS, alias)


def _refuse_the_rest(module: Any) -> None:
    """A method from a later django-redis might write."""

    def refuse(active: Active, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        raise Unsupported(f"cache.{method.__name__}() cannot be kept inside a session, so it was not run.")

    for name in vars(module.RedisCache).keys() - _METHODS.keys() - {"client", "close"}:
        if not name.startswith("_"):
            divert(module.RedisCache, name, refuse)
