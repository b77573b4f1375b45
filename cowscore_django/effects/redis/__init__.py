"""redis-py: reads fall through, writes stay in the session and are visible to it, and promotion repeats them."""

import pickle
from typing import Any

from cowscore_django.context import Active
from cowscore_django.effects import locks
from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.redis import servers
from cowscore_django.effects.redis.view import save_views
from cowscore_django.hooks import Function, divert


class RedisAdapter(Adapter):
    kind = "redis"
    name = "redis"

    def install(self) -> None:
        for module in ("redis.client", "redis.asyncio.client"):
            self.on_import(module, _patch)
        self.on_import("redis.lock", _patch_lock)

    def after_view(self) -> None:
        save_views(self._operation())

    def release(self, payload: bytes) -> None:
        repeat(payload)


def repeat(payload: bytes) -> None:
    """Send held commands for real, as one transaction."""
    kept = pickle.loads(payload)
    with servers.connect(kept["server"]) as client, client.pipeline() as pipeline:
        for command in kept["commands"]:
            pipeline.execute_command(*command)
        # Redis does not undo a transaction in which one command failed, so sending it again would repeat the others.
        pipeline.execute(raise_on_error=len(kept["commands"]) == 1)


def _patch(module: Any) -> None:
    from cowscore_django.effects.redis import clients

    clients.patch(module)


def _patch_lock(module: Any) -> None:
    """In a promotion, redis-py's own `Lock` is a real one, and stays taken until the commit."""

    def acquire(active: Active, original: Function, lock: Any, /, token: Any) -> Any:
        if not locks.are_real(active):
            return original(lock, token)
        real = module.Lock(lock.redis, lock.name, timeout=locks.SECONDS, blocking=False, thread_local=False)
        locks.take(active, f"redis {lock.name!r}", real.acquire, real.release)
        return True

    def unless_real(active: Active, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        return True if locks.are_real(active) else original(*args, **kwargs)

    divert(module.Lock, "do_acquire", acquire)
    for name in ("do_release", "do_extend", "do_reacquire"):
        divert(module.Lock, name, unless_real)
