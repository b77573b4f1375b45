"""redis-py: reads fall through, writes stay in the session and are visible to it, and promotion repeats them."""

import pickle
from typing import Any

from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.redis import servers
from cowscore_django.effects.redis.view import save_views


class RedisAdapter(Adapter):
    kind = "redis"
    name = "redis"

    def install(self) -> None:
        for module in ("redis.client", "redis.asyncio.client"):
            self.on_import(module, _patch)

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
