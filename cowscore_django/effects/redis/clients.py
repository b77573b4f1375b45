"""The patches on redis-py's clients and pipelines, sync and async."""

from collections.abc import Sequence
from inspect import iscoroutinefunction
from typing import Any

from cowscore_django import context
from cowscore_django.context import Active
from cowscore_django.effects import gate
from cowscore_django.effects.redis import scripts
from cowscore_django.effects.redis.view import ASK_REDIS, View, Writes, encoded
from cowscore_django.hooks import Function, divert

_WATCHED = "_cowscore_watched"


def patch(module: Any) -> None:
    if iscoroutinefunction(module.Redis.execute_command):
        command, pipeline, subscription = _command_async, _pipeline_async, _subscription_async
    else:
        command, pipeline, subscription = _command, _pipeline, gate.call_claimed
    divert(module.Redis, "execute_command", command)
    divert(module.Pipeline, "immediate_execute_command", command)
    divert(module.Pipeline, "execute", pipeline)
    for name in ("execute_command", "parse_response"):  # subscribing only listens
        divert(module.PubSub, name, subscription)


def _is_fake(client: Any) -> bool:
    """The host's own tests may use fakeredis too, and it reaches no server."""
    return str(client.connection_pool.connection_class.__module__).startswith("fakeredis")


def _own_reply(view: View, client: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
    if args[0] in ("WATCH", "UNWATCH"):
        # Only the session's own writes can break a watch: production's do not reach the session's copies.
        earlier = getattr(client, _WATCHED, {}) if getattr(client, "watching", False) else {}
        setattr(client, _WATCHED, {key: view.copies.writes[key] for key in encoded(client, args)[1:]} | earlier)
        client.watching = args[0] == "WATCH"
        return True
    with view.batch() as writes:
        return view.run(client, args, options, writes)


def _command(active: Active, original: Function, client: Any, /, *args: Any, **options: Any) -> Any:
    if _is_fake(client):
        return original(client, *args, **options)
    view = View.of(active, client)
    if (reply := _own_reply(view, client, args, options)) is not ASK_REDIS:
        return reply
    with context.outside():
        reply = original(client, *args, **options)
    return view.merged(client, args, reply)


async def _command_async(active: Active, original: Function, client: Any, /, *args: Any, **options: Any) -> Any:
    if _is_fake(client):
        return await original(client, *args, **options)
    view = View.of(active, client)
    if (reply := _own_reply(view, client, args, options)) is not ASK_REDIS:
        return reply
    with context.outside():
        reply = await original(client, *args, **options)
    return view.merged(client, args, reply)


async def _subscription_async(active: Active, original: Function, /, *args: Any, **kwargs: Any) -> Any:
    with gate.claimed():
        return await original(*args, **kwargs)


def _pipeline(active: Active, original: Function, pipeline: Any, /, raise_on_error: bool = True) -> Any:
    if _is_fake(pipeline):
        return original(pipeline, raise_on_error)
    try:
        return _run_all(View.of(active, pipeline), pipeline, raise_on_error)
    finally:
        with context.outside():
            pipeline.reset()


async def _pipeline_async(active: Active, original: Function, pipeline: Any, /, raise_on_error: bool = True) -> Any:
    if _is_fake(pipeline):
        return await original(pipeline, raise_on_error)
    try:
        return _run_all(View.of(active, pipeline), pipeline, raise_on_error)
    finally:
        with context.outside():
            await pipeline.reset()


def _run_all(view: View, pipeline: Any, raise_on_error: bool) -> list[Any]:
    from redis.exceptions import WatchError

    watched = getattr(pipeline, _WATCHED, {}) if pipeline.watching else {}
    pipeline.watching = False
    for script in pipeline.scripts:
        scripts.remember(encoded(pipeline, ["EVAL", script.script])[1])
    with view.batch() as writes:
        if any(view.copies.writes[key] != count for key, count in watched.items()):
            raise WatchError("Watched variable changed.")
        replies = [_reply_or_error(view, pipeline, args, options, writes) for args, options in pipeline.command_stack]
    if raise_on_error:
        pipeline.raise_first_error(pipeline.command_stack, replies)
    return replies


def _reply_or_error(view: View, pipeline: Any, args: Sequence[Any], options: dict[str, Any], writes: Writes) -> Any:
    from redis.exceptions import ResponseError

    try:
        reply = view.run(pipeline, args, options, writes)
        if reply is ASK_REDIS:
            reply = view.merged(pipeline, args, view.ask(pipeline, args, options))
    except ResponseError as error:
        return error
    return reply
