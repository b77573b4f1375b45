"""Huey, on any storage. Its own `execute` runs each task, so retries, pipelines, locks and signals work."""

import pickle
from datetime import datetime, timezone
from functools import partial
from importlib import import_module
from typing import Any

from django.conf import settings

from cowscore_django import context
from cowscore_django.context import Active
from cowscore_django.effects.overlay import Overlay, digest
from cowscore_django.effects.record import PICKLE, record
from cowscore_django.effects.tasks.adapter import QueueAdapter
from cowscore_django.effects.tasks.queue import Queue, look, named
from cowscore_django.errors import BadRequest, Unsupported
from cowscore_django.hooks import Function, Inside, divert_family

_OTHER_WRITES = ("incr", "delete_counter", "dequeue", "read_schedule", "flush_queue", "flush_schedule", "flush_results")
_REVOCATIONS = ("r:", "rt:")  # the only keys that are more than bookkeeping


class _Hueys(dict[int, Any]):
    """By the id of their storage, which does not know them."""


class _Errors(dict[str, Exception]):
    """By task id. Huey catches them itself."""


class HueyAdapter(QueueAdapter):
    name = "huey"

    def install(self) -> None:
        self.on_import("huey.api", self._patch)

    def _patch(self, module: Any) -> None:
        for name in ("serialize_task", "put", "delete"):  # not `enqueue`, which djhuey has bound already
            self.divert(module.Huey, name, self._note_huey)
        self.divert(module.Result, "get_raw_result", self._get_result)
        divert_family(module.Task, {"execute": _note_error})
        methods: dict[str, Inside] = {"enqueue": self._enqueue, "add_to_schedule": self._enqueue}
        methods |= {"put_data": self._put, "put_if_empty": self._put_if_empty, "pop_data": self._pop}
        methods |= {"delete_data": self._delete, "peek_data": _peek, "has_data_for_key": _has}
        methods |= dict.fromkeys(_OTHER_WRITES, _only_on_redis)
        divert_family(import_module("huey.storage").BaseStorage, methods)

    def release(self, payload: bytes) -> None:
        name, module, method, arguments = pickle.loads(payload)
        values = list(vars(import_module(module)).values())
        values += [value.huey for value in values if type(value).__name__ == "TaskWrapper"]
        huey_class = import_module("huey.api").Huey
        for huey in (*values, _djangos_huey()):
            if issubclass(type(huey), huey_class) and huey.name == name:
                if method == "enqueue":
                    arguments = (_renewed(huey, arguments[0]), *arguments[1:])
                getattr(huey.storage, method)(*arguments)
                return
        raise BadRequest(f"The Huey named {name!r} is no longer in {module}.")

    def _note_huey(self, method: Function, huey: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._operation().state(_Hueys)[id(huey.storage)] = huey
        return method(huey, *args, **kwargs)

    def _enqueue(
        self, active: Active, enqueue: Function, storage: Any, /, data: bytes, *args: Any, **kwargs: Any
    ) -> Any:
        huey = active.state(_Hueys).get(id(storage))
        if huey is None:  # the host calls the storage itself
            return enqueue(storage, data, *args, **kwargs)
        task = huey.deserialize_task(data)
        if isinstance(task.expires, datetime):  # kept as the time that is left, which starts again at the release
            task.expires = task.expires_resolved - (
                datetime.now(timezone.utc).replace(tzinfo=None) if huey.utc else datetime.now()
            )
            data = huey.serialize_task(task)
        module = type(task).__module__
        function = getattr(getattr(import_module(module), task.name, None), "func", None)
        self.submit(
            f"{module}.{task.name}",
            named(function, task.args, task.kwargs),
            partial(self._run, huey, task),
            pickle.dumps((huey.name, module, "enqueue", (data, task.priority)), PICKLE),
            id=task.id,
            eta=None if huey.ready_to_run(task) else task.eta,
            retries=Queue.of(active).runs[task.id],
        )
        return None

    def _run(self, huey: Any, task: Any) -> None:
        active = self._operation()
        task.eta = None
        huey.execute(task)
        if error := active.state(_Errors).pop(task.id, None):
            raise error

    def _get_result(self, get: Function, result: Any, /, blocking: bool = False, *args: Any, **kwargs: Any) -> Any:
        if not blocking:
            look(self._operation(), result.id)
            return get(result, False, *args, **kwargs)
        self.run_jobs_now()
        if not result.huey.storage.has_data_for_key(result.id):
            raise import_module("huey.exceptions").ResultTimeout("The task has no result in this cowscore session.")
        return get(result, False, *args, **kwargs)

    # Results, locks and revocations are in the storage's key-value store.

    def _put(self, active: Active, put: object, storage: Any, /, key: str, value: Any, *_: Any, **__: Any) -> None:
        """Putting None deletes."""
        huey = active.state(_Hueys).get(id(storage))
        if huey and str(key).startswith(_REVOCATIONS):
            call = ("delete_data", (key,)) if value is None else ("put_data", (key, value))
            modules = [task.__module__ for task in huey._registry._registry.values()] or ["huey"]
            summary = f"huey: {'restore' if value is None else 'revoke'} {key.partition(':')[2]}"
            self.hold(summary, pickle.dumps((huey.name, modules[0], *call), PICKLE))
        effect = record(active, "task", "private", "huey: a result or a lock")
        Overlay.of(active, "task").put(_shelf(storage), digest(str(key)), pickle.dumps(value, PICKLE), effect)

    def _put_if_empty(
        self, active: Active, put: object, storage: Any, /, key: str, value: Any, *_: Any, **__: Any
    ) -> bool:
        if empty := not storage.has_data_for_key(key):
            self._put(active, put, storage, key, value)
        return empty

    def _pop(self, active: Active, pop: object, storage: Any, /, key: str) -> Any:
        value = storage.peek_data(key)
        if type(storage).__name__ != "RedisExpireStorage":  # that one's reads leave the value
            self._delete(active, pop, storage, key)
        return value

    def _delete(self, active: Active, delete: object, storage: Any, /, key: str) -> bool:
        if found := bool(storage.has_data_for_key(key)):
            self._put(active, delete, storage, key, None)
        return found


def _renewed(huey: Any, data: bytes) -> bytes:
    """A task's `expires` runs from its release, or the consumer would drop whatever was approved late."""
    task = huey.deserialize_task(data)
    return bytes(huey.serialize_task(task)) if task.resolve_expires(huey.utc) else data


def _only_on_redis(active: Active, method: Function, storage: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not hasattr(storage, "redis_client"):
        why = f"Huey's {method.__name__}() can be kept inside a session only on Redis, so it was not run."
        raise active.refuse(Unsupported(why))
    return method(storage, *args, **kwargs)


def _shelf(storage: Any) -> str:
    return f"huey-{digest(storage.name)}"


def _peek(active: Active, peek: Function, storage: Any, /, key: str) -> Any:
    if kept := Overlay.of(active, "task").shelf(_shelf(storage)).get(digest(str(key))):
        value = pickle.loads(kept.payload)
        return _empty() if value is None else value
    with context.outside():
        return peek(storage, key)


def _has(active: Active, has: Function, storage: Any, /, key: str) -> bool:
    return storage.peek_data(key) is not _empty()


def _empty() -> Any:
    return import_module("huey.constants").EmptyData


def _note_error(active: Active, execute: Function, task: Any, /) -> Any:
    try:
        return execute(task)
    except Exception as error:
        active.state(_Errors)[task.id] = error
        raise


def _djangos_huey() -> Any:
    return import_module("huey.contrib.djhuey").HUEY if hasattr(settings, "HUEY") else None
