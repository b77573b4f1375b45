"""`django.tasks`, and its backport `django_tasks`, on any backend."""

import json
from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from functools import partial
from importlib import import_module
from typing import Any
from uuid import uuid4

from asgiref.sync import sync_to_async
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from cowscore_django.context import Active
from cowscore_django.effects.overlay import Overlay
from cowscore_django.effects.tasks.adapter import QueueAdapter
from cowscore_django.effects.tasks.queue import Job, admit, named, running, submit
from cowscore_django.hooks import divert_family

_TIMES = ("enqueued_at", "started_at", "last_attempted_at", "finished_at")


class DjangoTasksAdapter(QueueAdapter):
    name = "django.tasks"  # also the package

    def install(self) -> None:
        self.on_import(f"{self.name}.backends.base", self._hook)

    def _hook(self, module: Any) -> None:
        methods = {"enqueue": partial(_enqueue, self.name), "get_result": partial(_get_result, self.name)}
        divert_family(module.BaseTaskBackend, {**methods, "aenqueue": _aenqueue, "aget_result": _aget_result})

    def release(self, payload: bytes) -> None:
        call = json.loads(payload)
        _task(call).enqueue(*call["args"], **call["kwargs"])


class BackportAdapter(DjangoTasksAdapter):
    name = "django_tasks"


def _enqueue(package: str, active: Active, enqueue: object, backend: Any, /, task: Any, args: Any, kwargs: Any) -> Any:
    backend.validate_task(task)
    call = {
        "library": package,
        "path": task.module_path,
        "using": {"backend": backend.alias, "priority": task.priority, "queue_name": task.queue_name},
        "run_after": task.run_after and task.run_after.isoformat(),
    }
    result = _result(package, task, str(uuid4()), "READY", args, kwargs, enqueued_at=timezone.now())
    call |= {"args": result.args, "kwargs": result.kwargs}
    immediate = import_string(f"{package}.backends.immediate.ImmediateBackend")

    def run(job: Job) -> None:
        worker = immediate(backend.alias, {})
        mine = _result(package, task, result.id, "READY", result.args, result.kwargs) if deferred else result
        active.state(_Results)[result.id] = mine
        worker._execute_task(mine)
        if mine.errors:
            job.fail(active, mine.errors[-1].traceback.strip().rpartition("\n")[2])
        if backend.supports_get_result:
            Overlay.of(active, "task").put(package, result.id, _finished(call, mine), job.effect)

    skipped = [None] if getattr(task, "takes_context", False) else []
    arguments = list(named(task.func, skipped + result.args, result.kwargs).items())[len(skipped) :]
    job = Job(task.module_path, result.id, dict(arguments), lambda: json.dumps(call).encode(), run, call["run_after"])
    active.state(_Results)[result.id] = result
    deferred = not isinstance(backend, immediate)
    if not deferred:
        if admit(active, job):
            with running(active, job):
                run(job)
    elif "Database" in type(backend).__name__:  # its queue is a table, so a rollback takes the task along
        transaction.on_commit(partial(submit, active, job))
    else:
        submit(active, job)
    return result


def _get_result(package: str, active: Active, get_result: Callable[..., Any], backend: Any, /, result_id: str) -> Any:
    if backend.supports_get_result:
        if result_id in active.state(_Results):
            return active.state(_Results)[result_id]
        if kept := Overlay.of(active, "task").shelf(package).get(result_id):
            return _restored(package, result_id, json.loads(kept.payload))
    return get_result(backend, result_id)


async def _aenqueue(active: Active, aenqueue: object, backend: Any, /, task: Any, args: Any, kwargs: Any) -> Any:
    return await sync_to_async(backend.enqueue)(task, args, kwargs)


async def _aget_result(active: Active, aget_result: object, backend: Any, /, result_id: str) -> Any:
    return await sync_to_async(backend.get_result)(result_id)


class _Results(dict[str, Any]):
    """The `TaskResult` of each task that this operation enqueued, by id."""


def _result(package: str, task: Any, result_id: str, status: str, args: Any, kwargs: Any, **more: Any) -> Any:
    base = import_module(f"{package}.base")
    values = dict.fromkeys(_TIMES) | {"task": task, "id": result_id, "status": base.TaskResultStatus(status)}
    values |= {"args": args, "kwargs": kwargs, "backend": task.backend, "errors": [], "worker_ids": [], "metadata": {}}
    known = {field.name for field in fields(base.TaskResult)}  # they vary between releases of the backport
    return base.TaskResult(**{name: value for name, value in (values | more).items() if name in known})


def _finished(call: dict[str, Any], result: Any) -> bytes:
    outcome = {"status": result.status.value, "value": result._return_value, "workers": result.worker_ids}
    outcome["errors"] = [
        [error.exception_class_path, error.traceback.strip().rpartition("\n")[2]] for error in result.errors
    ]
    return json.dumps(call | outcome | {name: getattr(result, name).isoformat() for name in _TIMES}).encode()


def _restored(package: str, result_id: str, kept: dict[str, Any]) -> Any:
    error = import_string(f"{package}.base.TaskError")
    more: dict[str, Any] = {name: datetime.fromisoformat(kept[name]) for name in _TIMES}
    more["errors"] = [error(exception_class_path=path, traceback=text) for path, text in kept["errors"]]
    more["worker_ids"] = kept["workers"]
    result = _result(package, _task(kept), result_id, kept["status"], kept["args"], kept["kwargs"], **more)
    object.__setattr__(result, "_return_value", kept["value"])
    return result


def _task(call: dict[str, Any]) -> Any:
    run_after = call["run_after"] and datetime.fromisoformat(call["run_after"])
    return import_string(call["path"]).using(run_after=run_after, **call["using"])
