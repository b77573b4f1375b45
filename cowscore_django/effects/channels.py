"""Channels: a message for a channel layer is held, since a real browser may be listening at its other end."""

import pickle
from functools import partial
from typing import Any

from asgiref.sync import async_to_sync
from django.utils.module_loading import import_string

from cowscore_django.context import Active
from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.record import PICKLE
from cowscore_django.errors import Unsupported
from cowscore_django.hooks import Function, Inside, divert_family

# Each method that writes, with its two parameters.
_WRITES = {
    "send": ("channel", "message"),
    "group_send": ("group", "message"),
    "group_add": ("group", "channel"),
    "group_discard": ("group", "channel"),
}


class ChannelsAdapter(Adapter):
    kind = "message"
    name = "channels"

    def install(self) -> None:
        methods: dict[str, Inside] = {name: partial(self._hold, name) for name in _WRITES}
        methods["receive"] = _refuse
        flushing = methods | {"flush": _refuse}  # the pub/sub layer's only closes its own connections
        self.on_import("channels.layers", lambda module: divert_family(module.BaseChannelLayer, flushing))
        self.on_import("channels_redis.pubsub", lambda module: divert_family(module.RedisPubSubLoopLayer, methods))

    def release(self, payload: bytes) -> None:
        alias, method, arguments = pickle.loads(payload)

        async def send() -> None:
            await getattr(_layers()[alias], method)(*arguments)

        async_to_sync(send)()

    async def _hold(
        self, method: str, active: Active, send: Function, layer: Any, /, *args: Any, **kwargs: Any
    ) -> None:
        given = dict(zip(_WRITES[method], args, strict=False)) | kwargs
        target, subject = (given[name] for name in _WRITES[method])
        # The layer's own check, so that a bad name fails as it would outside.
        kind = _WRITES[method][0]
        if check := getattr(layer, f"require_valid_{kind}_name", None) or getattr(layer, f"valid_{kind}_name", None):
            check(target)
        layer = getattr(layer, "channel_layer", layer)  # the pub/sub layer has one object for each event loop
        alias = next((alias for alias, known in _layers().backends.items() if known is layer), None)
        if alias is None:
            self.record("dropped", f"{method} {target}", reason="Its layer is not in CHANNEL_LAYERS.", **given)
        else:
            self.hold(f"{method} {target}", pickle.dumps((alias, method, (target, subject)), PICKLE), **given)


async def _refuse(active: Active, method: Function, /, *args: Any, **kwargs: Any) -> None:
    why = f"A channel layer's {method.__name__}() would take production's messages, so a session cannot call it."
    raise active.refuse(Unsupported(why))


def _layers() -> Any:
    return import_string("channels.layers.channel_layers")
