"""A Celery result backend for one operation. It writes to the journal, and reads the real one for real tasks only."""

from collections.abc import Iterable, Iterator
from typing import Any

from celery.backends.base import KeyValueStoreBackend
from celery.exceptions import TimeoutError
from celery.states import READY_STATES
from kombu.utils.encoding import ensure_bytes

from cowscore_django import context
from cowscore_django.context import Active
from cowscore_django.effects.overlay import Overlay
from cowscore_django.effects.record import HELD, record
from cowscore_django.effects.tasks.queue import Queue, drain, look

_Base: Any = KeyValueStoreBackend


class Results(_Base):  # type: ignore[misc]
    implements_incr = True  # chords count their parts, and need no polling task
    supports_native_join = False

    def __init__(self, active: Active, real: Any) -> None:
        super().__init__(real.app)
        self.active, self.real = active, real
        self.values: dict[bytes, Any] = {}

    def get(self, key: bytes) -> Any:
        if key in self.values or self._strip_prefix(key) in Queue.of(self.active).jobs:
            return self.values.get(key)
        kept = Overlay.of(self.active, "task").shelf("celery").get(key.decode())
        return kept.payload if kept else None

    def mget(self, keys: Iterable[bytes]) -> list[Any]:
        return [self.get(key) for key in keys]

    def set(self, key: bytes, value: Any) -> None:
        self.values[key] = value
        job = Queue.of(self.active).jobs.get(self._strip_prefix(key))
        if job and job.effect.state != HELD:  # for the later request that asks how the task went
            Overlay.of(self.active, "task").put("celery", key.decode(), ensure_bytes(value), job.effect)

    def delete(self, key: bytes) -> None:
        self.set(key, b"")

    def incr(self, key: bytes) -> int:
        self.values[key] = count = int(self.values.get(key) or 0) + 1
        return count

    def save_group(self, group_id: str, result: Any) -> Any:
        super().save_group(group_id, result)
        jobs = Queue.of(self.active).jobs
        if any(member.id in jobs for member in result.results):  # a chord saves its group before sending any of it
            key = self.get_key_for_group(group_id)
            effect = record(self.active, "task", "private", f"results of a group of {len(result.results)}")
            Overlay.of(self.active, "task").put("celery", key.decode(), ensure_bytes(self.values[key]), effect)
        return result

    def _restore_group(self, group_id: str) -> Any:
        if self.get(self.get_key_for_group(group_id)) is not None:
            return super()._restore_group(group_id)
        with context.outside():
            return self.real.get_group_meta(group_id)

    def get_task_meta(self, task_id: str, cache: bool = True) -> Any:
        look(self.active, task_id)
        if task_id in Queue.of(self.active).jobs or self.get(self.get_key_for_task(task_id)) is not None:
            return self._get_task_meta_for(task_id)
        with context.outside():
            return self.real.get_task_meta(task_id)

    def wait_for(self, task_id: str, *args: Any, on_interval: Any = None, **kwargs: Any) -> Any:
        """The view waits for a result, so the tasks cannot wait for the view."""
        if self._get_task_meta_for(task_id)["status"] not in READY_STATES:
            drain(self.active)
        return _ready(self, task_id, on_interval)

    def get_many(self, task_ids: Iterable[str], *args: Any, **kwargs: Any) -> Iterator[tuple[str, Any]]:
        return ((task_id, self.wait_for(task_id)) for task_id in task_ids)


def _ready(backend: Any, task_id: str, on_interval: Any) -> Any:
    meta = backend.get_task_meta(task_id)
    if meta["status"] in READY_STATES:
        return meta
    if on_interval:
        on_interval()  # raises the error of an earlier step in its chain
    raise TimeoutError(f"Task {task_id} does not run in this cowscore session, so waiting for it is in vain.")


def look_at_row(active: Active, get_task_meta: Any, backend: Any, /, task_id: str, cache: bool = True) -> Any:
    """For a backend that stores rows. Its cache in memory is shared with production."""
    look(active, task_id)
    return backend._get_task_meta_for(task_id)


def wait_for_row(active: Active, wait_for: Any, backend: Any, /, task_id: str, *args: Any, **kwargs: Any) -> Any:
    if backend.get_task_meta(task_id)["status"] not in READY_STATES:
        drain(active)
    return _ready(backend, task_id, kwargs.get("on_interval"))
