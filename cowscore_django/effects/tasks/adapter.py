"""The base of an adapter for a task queue."""

from collections.abc import Callable, Mapping
from typing import Any
from uuid import uuid4

from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.tasks import queue


class QueueAdapter(Adapter):
    """Its jobs run after the view, inside the session, under the rules in EFFECTS["tasks"]."""

    kind = "task"

    def submit(
        self,
        name: str,
        arguments: Mapping[str, Any],
        run: Callable[[], object] | None,
        payload: bytes,
        *,
        id: str = "",
        eta: object = None,
        retries: int = 0,
    ) -> None:
        """
        Take a job in place of the broker. `run` does what a worker would; None if only another service can.

        A job that a rule holds, or that has an `eta`, keeps `payload` for `release`. `retries` is how often it has
        already failed.
        """
        active = self._operation()

        def work(job: queue.Job) -> None:
            assert run
            try:
                run()
            except Exception as error:  # as on a worker, the request never hears of it
                job.fail(active, queue.describe(error))

        job = queue.Job(
            name, id or str(uuid4()), dict(arguments), lambda: self._tagged(payload), run and work, eta, retries
        )
        queue.submit(active, job)

    def run_jobs_now(self) -> None:
        """For a view that waits for a job's result, and would otherwise wait for ever."""
        queue.drain(self._operation())
