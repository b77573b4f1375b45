"""Celery builds each message as ever, but hands it to us in place of the broker; we then play the worker.

So routing, signals, serializers, chains, groups, chords, links and retries are all Celery's own.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from cowscore_django import context
from cowscore_django.context import Active
from cowscore_django.effects.record import HELD, record
from cowscore_django.effects.tasks.adapter import QueueAdapter
from cowscore_django.effects.tasks.celery_expiry import renew
from cowscore_django.effects.tasks.celery_start_up import find_task, missed_receivers, set_up_logging
from cowscore_django.effects.tasks.queue import Job, Queue, admit, describe, named, running, submit
from cowscore_django.errors import Unsupported
from cowscore_django.hooks import divert

_ORM_BACKEND = "django_celery_results.backends.database"
_OF_THE_MESSAGE = ("headers", "routing_key", "content_type", "content_encoding")
_NOT_PROPERTIES = ("declare", "exchange", "serializer", "compression", "retry", "retry_policy", "timeout")


class CeleryAdapter(QueueAdapter):
    name = "celery"

    def release(self, payload: bytes) -> None:
        from celery import current_app
        from celery._state import _get_active_apps  # type: ignore[attr-defined]
        from kombu.utils.json import loads

        kept = loads(payload)
        app: Any = next((app for app in (current_app, *_get_active_apps()) if app.main == kept["app"]), current_app)
        if "order" in kept:
            app.control.broadcast(**kept["order"])
        elif call := kept.get("call"):
            find_task(app, call["name"]).apply_async(call["args"], call["kwargs"])
        else:
            message = kept["message"]
            renew(message)
            with app.producer_or_acquire() as producer:
                producer.publish(
                    message["data"],
                    exchange=message["exchange"],
                    declare=[app.amqp.queues[name] for name in message["queues"]],
                    retry=True,
                    retry_policy=app.conf.task_publish_retry_policy,
                    **message["properties"],
                )

    def install(self) -> None:
        self.on_import("celery.app.base", _hook_app)
        self.on_import("celery.app.task", _hook_task)
        self.on_import("celery.app.control", _hook_control)
        self.on_import(_ORM_BACKEND, _hook_orm_backend)

    def risks(self) -> Iterator[str]:
        if names := missed_receivers():
            yield (
                f"Celery's workers call {', '.join(names)} as they start, and a task in a session goes without that. "
                "A session server does call them: set SESSION_SERVER."
            )


def _hook_app(module: Any) -> None:
    divert(module.Celery, "send_task", _send_task)
    divert(module.Celery, "backend", _backend)


def _hook_task(module: Any) -> None:
    divert(module.Task, "apply", _apply)
    divert(module.Task, "backend", _backend)
    divert(module.Task, "send_event", lambda *args, **kwargs: None)


def _hook_control(module: Any) -> None:
    divert(module.Control, "broadcast", _broadcast)
    divert(module.Control, "purge", _refuse_purge)


class _Backends(dict[Any, Any]):
    """The session's result backend for each Celery app."""


def _backend(active: Active, real_backend: Callable[[Any], Any], owner: Any) -> Any:
    from celery.backends.base import DisabledBackend

    from cowscore_django.effects.tasks.celery_results import Results

    real = real_backend(owner)
    if isinstance(real, DisabledBackend | Results) or _uses_the_orm(real):
        return real
    backends = active.state(_Backends)
    return backends.get(real.app) or backends.setdefault(real.app, Results(active, real))


def _uses_the_orm(backend: Any) -> bool:
    """django-celery-results stores rows, which the session holds like any others."""
    return any(cls.__module__ == _ORM_BACKEND for cls in type(backend).__mro__)


def _hook_orm_backend(module: Any) -> None:
    from cowscore_django.effects.tasks import celery_results

    divert(module.DatabaseBackend, "get_task_meta", celery_results.look_at_row)
    divert(module.DatabaseBackend, "wait_for", celery_results.wait_for_row)


def _send_task(active: Active, send_task: Callable[..., Any], app: Any, /, *args: Any, **options: Any) -> Any:
    options |= {"producer": _Producer(active, app), "publisher": None, "connection": None, "retry": False}
    return send_task(app, *args, **options)


class _Producer:
    """As much of kombu's Producer as sending a task needs."""

    connection = SimpleNamespace(_reraise_as_library_errors=nullcontext)

    def __init__(self, active: Active, app: Any) -> None:
        self.active, self.app = active, app

    def publish(self, body: Any, **options: Any) -> None:
        from kombu import serialization

        headers = options.get("headers") or {}
        if "task" not in headers and "task" not in body:
            return  # a monitoring event
        content_type, encoding, data = serialization.dumps(body, options["serializer"])
        message = {
            "data": data,
            "exchange": getattr(options["exchange"], "name", options["exchange"]),
            "queues": [queue.name for queue in options["declare"] or ()],
            "properties": {name: value for name, value in options.items() if name not in _NOT_PROPERTIES}
            | {"content_type": content_type, "content_encoding": encoding},
        }
        request = _request(serialization.loads(data, content_type, encoding, accept=[content_type]), message)
        task = find_task(self.app, request["task"])
        job = Job(
            name=request["task"],
            id=str(request["id"]),
            arguments=named(task.run if task else None, request["args"], request["kwargs"]),
            keep=partial(_keep, self.app, message=message),
            run=partial(_work, self.active, task, request) if task else None,
            eta=request.get("eta"),
            retries=request.get("retries") or 0,
        )
        submit(self.active, job)


def _request(body: Any, message: dict[str, Any]) -> dict[str, Any]:
    """What a worker would give the task as `self.request`."""
    properties = message["properties"]
    if isinstance(body, dict):  # task_protocol = 1
        request = {**body, "group": body.get("taskset")}
    else:
        request = {**properties["headers"], **(body[2] or {}), "args": body[0], "kwargs": body[1]}
    delivery = {"exchange": message["exchange"], "routing_key": properties["routing_key"]}
    own = {name: value for name, value in properties.items() if name not in _OF_THE_MESSAGE}
    return request | {
        "hostname": "cowscore",
        "properties": own | {"delivery_info": delivery},  # with any options that the host gave `apply_async`
        "reply_to": properties.get("reply_to"),
        "correlation_id": properties.get("correlation_id"),
        "delivery_info": delivery | {"priority": properties.get("priority"), "redelivered": False},
    }


def _work(active: Active, task: Any, request: dict[str, Any], job: Job) -> None:
    from celery._state import get_current_app
    from celery.app.trace import build_tracer

    set_up_logging(task.app)
    previous = get_current_app()
    task.app.set_current()  # as in a worker: signatures in the message find their tasks through it
    trace = build_tracer(task.name, task, app=task.app, hostname=request["hostname"])
    try:
        outcome = trace(request["id"], request["args"], request["kwargs"], request).info
    except Exception as error:  # from a handler such as on_failure; it would not have reached the view either
        job.fail(active, describe(error))
        return
    finally:
        previous.set_current()
    if outcome and outcome.state == "RETRY":
        job.fail(active, describe(outcome.retval.exc or outcome.retval), "retried")
    elif outcome and outcome.state != "IGNORED":
        job.fail(active, describe(outcome.retval))


def _apply(
    active: Active,
    apply: Callable[..., Any],
    task: Any,
    /,
    args: Any = None,
    kwargs: Any = None,
    *more: Any,
    **options: Any,
) -> Any:
    """With `task_always_eager` a task runs at once, as it does outside; the rules and bounds still hold."""
    from celery.result import EagerResult

    if not task.app.conf.task_always_eager:
        return apply(task, args, kwargs, *more, **options)
    call = {"name": task.name, "args": args or (), "kwargs": kwargs or {}}
    job = Job(
        name=task.name,
        id=str(options.get("task_id") or uuid4()),
        arguments=named(task.run, call["args"], call["kwargs"]),
        keep=partial(_keep, task.app, call=call),
        run=lambda job: None,
        eta=options.get("eta") or options.get("countdown"),
        retries=options.get("retries") or 0,
    )
    if not admit(active, job):
        return EagerResult(job.id, None, "PENDING")
    with running(active, job):
        result = apply(task, args, kwargs, *more, **options)
        if result.failed():
            job.fail(active, describe(result.result))
    return result


def _refuse_purge(*args: Any, **kwargs: Any) -> None:
    raise Unsupported("Purging would empty Celery's real queues, so a session cannot do it.")


def _broadcast(
    active: Active,
    broadcast: Callable[..., Any],
    control: Any,
    /,
    command: str,
    arguments: Any = None,
    destination: Any = None,
    **options: Any,
) -> Any:
    """Commands such as `revoke` would reach the real workers. Questions, which `inspect` and `ping` ask, may."""
    from celery.worker.control import Panel

    if command in Panel.meta and Panel.meta[command].type == "inspect":
        with context.outside():  # or the adapter of the broker's client would hold the question
            return broadcast(control, command, arguments, destination, **options)
    queue = Queue.of(active)
    if command == "revoke" and (job := queue.jobs.get(str(arguments["task_id"]))):
        if job.effect.state in ("queued", HELD):
            job.effect.state, job.effect.payload, job.effect.detail["reason"] = "dropped", None, "It was revoked."
        return None
    order = {"command": command, "arguments": arguments, "destination": destination}
    effect = record(active, "task", HELD, f"celery control: {command}", arguments=arguments)
    effect.payload = _keep(control.app, order=order)
    return None


def _keep(app: Any, **what: Any) -> bytes:
    from kombu.utils.json import dumps

    return str(dumps({"library": "celery", "app": app.main, **what})).encode()
