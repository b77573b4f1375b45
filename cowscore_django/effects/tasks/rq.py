"""RQ and django-rq. A job is kept in the session's own view of Redis, and RQ's own worker class runs it."""

from contextlib import nullcontext
from functools import cache, partial
from typing import Any

from cowscore_django.effects import redis
from cowscore_django.effects.record import HELD, private_writes, writes_are_private
from cowscore_django.effects.redis.view import Writes, set_aside
from cowscore_django.effects.tasks.adapter import QueueAdapter
from cowscore_django.effects.tasks.queue import Queue, look, named
from cowscore_django.hooks import Function


class RqAdapter(QueueAdapter):
    name = "rq"

    def install(self) -> None:
        self.on_import("rq.queue", self._patch_queue)
        self.on_import("rq.job", self._patch_job)

    def release(self, payload: bytes) -> None:
        redis.repeat(payload)

    def _patch_queue(self, module: Any) -> None:
        self.divert(module.Queue, "enqueue_job", self._enqueue_or_defer)
        self.divert(module.Queue, "enqueue_many", self._enqueue_or_defer)
        self.divert(module.Queue, "_enqueue_job", self._enqueue)
        self.divert(module.Queue, "schedule_job", self._schedule)

    def _patch_job(self, module: Any) -> None:
        self.divert(module.Job, "perform", _perform)
        self.divert(module.Job, "save_meta", _save)
        self.divert(module.Job, "save", _save)
        for name in ("get_status", "refresh", "return_value", "latest_result"):
            if hasattr(module.Job, name):
                self.divert(module.Job, name, self._look)

    def _enqueue_or_defer(self, enqueue: Function, queue: Any, jobs: Any, /, *args: Any, **kwargs: Any) -> Any:
        """A job that waits for others is held. If they finish in this operation, it runs after all."""
        with set_aside(queue.connection, args[0] if args else kwargs.get("pipeline")) as writes:
            result = enqueue(queue, jobs, *args, **kwargs)
        for job in result if isinstance(result, list) else [result]:
            if job.get_status(refresh=False) == "deferred":
                self._submit(queue, job, writes, "when the jobs that it depends on have finished")
        return result

    def _enqueue(self, enqueue: Function, queue: Any, /, job: Any, *args: Any, **kwargs: Any) -> Any:
        with set_aside(queue.connection, args[0] if args else kwargs.get("pipeline")) as writes:
            result = enqueue(queue, job, *args, **kwargs)
        if queue.is_async:  # otherwise it has just run, as it would outside
            self._submit(queue, job, writes, None)
        return result

    def _schedule(self, schedule: Function, queue: Any, /, job: Any, datetime: Any, *args: Any, **kwargs: Any) -> Any:
        with set_aside(queue.connection, args[0] if args else kwargs.get("pipeline")) as writes:
            result = schedule(queue, job, datetime, *args, **kwargs)
        self._submit(queue, job, writes, datetime)
        return result

    def _submit(self, queue: Any, job: Any, writes: Writes, eta: object) -> None:
        active = self._operation()
        earlier = Queue.of(active).jobs.get(job.id)
        if earlier and earlier.effect.state == HELD:
            active.draft.effects[:] = [effect for effect in active.draft.effects if effect is not earlier.effect]
        try:
            function = job.func
        except (ImportError, AttributeError, ValueError):  # only another service has it
            function = None
        # A job that succeeded and comes again is a repeat, not a retry.
        retries = Queue.of(active).runs[job.id] if job.retries_left is not None else 0
        run = function and partial(self._run, queue, job.id)
        arguments = named(function, job.args, job.kwargs)
        self.submit(job.func_name, arguments, run, writes.payload(), id=job.id, eta=eta, retries=retries)

    def _run(self, queue: Any, job_id: str) -> None:
        errors: list[Exception] = []
        with private_writes():
            job = queue.fetch_job(job_id)
            if job is None or job.get_status(refresh=False) == "canceled":
                return
            queue.remove(job)
            worker = _worker_class()(
                [queue],
                connection=queue.connection,
                job_class=queue.job_class,
                queue_class=type(queue),
                serializer=queue.serializer,
                exception_handlers=[lambda job, kind, error, traceback: errors.append(error)],
                prepare_for_work=False,
            )
            worker.execute_job(job, queue)
        if errors:
            raise errors[0]

    def _look(self, ask: Function, job: Any, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("timeout"):
            self.run_jobs_now()
        elif not (writes_are_private() or kwargs.get("refresh") is False):  # not RQ's own look, but the host's
            look(self._operation(), job.id)
        return ask(job, *args, **kwargs)


def _perform(perform: Function, job: Any, /) -> Any:
    """What the job's own function writes is the session's work, not RQ's bookkeeping."""
    with private_writes(False):
        return perform(job)


def _save(save: Function, job: Any, /, *args: Any, **kwargs: Any) -> Any:
    """But the progress that a running job notes on itself is bookkeeping."""
    from rq import get_current_job

    with private_writes() if get_current_job() is job else nullcontext():
        return save(job, *args, **kwargs)


@cache
def _worker_class() -> Any:
    from rq import SimpleWorker
    from rq.timeouts import BaseDeathPenalty

    class NoTimeLimit(BaseDeathPenalty):
        """RQ's own uses a signal, which belongs to the web server."""

        def setup_death_penalty(self) -> None:
            pass

        def cancel_death_penalty(self) -> None:
            pass

    class Worker(SimpleWorker):
        death_penalty_class = NoTimeLimit

        def procline(self, message: str) -> None:
            pass

    return Worker
