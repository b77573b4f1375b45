"""Dramatiq, on any broker. Its middleware runs as on a worker, so retries, pipelines, callbacks and results work."""

import copy
import json
import time
from functools import partial
from inspect import iscoroutinefunction
from typing import Any

from asgiref.sync import async_to_sync

from cowscore_django.context import Active
from cowscore_django.effects.cache.store import privately
from cowscore_django.effects.tasks.adapter import QueueAdapter
from cowscore_django.effects.tasks.queue import named
from cowscore_django.hooks import Function, divert_family

_NEED_A_WORKER_PROCESS = ("Prometheus", "TimeLimit", "ShutdownNotifications")


class DramatiqAdapter(QueueAdapter):
    name = "dramatiq"

    def install(self) -> None:
        results = {"store_result": privately, "store_exception": privately, "get_result": self._get_result}
        self.on_import("dramatiq.broker", lambda module: divert_family(module.Broker, {"enqueue": self._enqueue}))
        self.on_import("dramatiq.results.backend", lambda module: divert_family(module.ResultBackend, results))

    def release(self, payload: bytes) -> None:
        from dramatiq import Message, get_broker

        due, _, data = payload.partition(b"\n")
        delay = int((json.loads(due) - time.time()) * 1000)
        # `max_age` counts from this time, and the wait for approval is no part of it.
        message = Message.decode(data).copy(message_timestamp=int(time.time() * 1000))
        get_broker().declare_queue(message.queue_name)
        get_broker().enqueue(message, delay=delay if delay > 0 else None)

    def _enqueue(self, active: Active, enqueue: object, broker: Any, /, message: Any, *, delay: Any = None) -> Any:
        message = message.copy()
        broker.emit_before("enqueue", message, delay)
        data, actor = message.encode(), broker.actors.get(message.actor_name)
        due = time.time() + delay / 1000 if delay else 0
        self.submit(
            message.actor_name,
            named(actor and actor.fn, message.args, message.kwargs),
            actor and partial(_work, broker, actor, data),
            json.dumps(due).encode() + b"\n" + data,
            id=message.message_id,
            eta=delay and f"in {delay / 1000:g} s",
            retries=message.options.get("retries", 0),
        )
        broker.emit_after("enqueue", message, delay)
        return message

    def _get_result(self, active: Active, get: Function, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("block"):
            self.run_jobs_now()
        return privately(active, get, *args, **kwargs)  # the Redis backend waits by popping and pushing back


def _work(real_broker: Any, actor: Any, data: bytes) -> None:
    """What Dramatiq's worker thread does with a message."""
    from dramatiq import Message, MessageProxy
    from dramatiq.middleware import SkipMessage

    broker = copy.copy(real_broker)
    broker.middleware = [each for each in broker.middleware if type(each).__name__ not in _NEED_A_WORKER_PROCESS]
    message = MessageProxy(Message.decode(data))
    inner = getattr(actor.fn, "__wrapped__", None)
    call = async_to_sync(inner) if iscoroutinefunction(inner) else actor  # a worker has an event loop for these
    try:
        broker.emit_before("process_message", message)
        result = None if message.failed else call(*message.args, **message.kwargs)
        broker.emit_after("process_message", message, result=result)
    except SkipMessage:
        broker.emit_after("skip_message", message)
    except Exception as error:
        message.stuff_exception(error)
        broker.emit_after("process_message", message, exception=error)
        raise
    finally:
        for emit in (broker.emit_before, broker.emit_after):
            emit("nack" if message.failed else "ack", message)
