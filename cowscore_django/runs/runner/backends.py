"""Where trials run: in threads of this process, or on Celery workers."""

import logging
import threading
import time
from typing import Any, Protocol
from uuid import UUID

from django.db import connections

from cowscore_django.errors import CowscoreError
from cowscore_django.runs.agents.launcher import AgentLauncher
from cowscore_django.runs.runner.trials import run_trial
from cowscore_django.runs.runner.worker import trial_task

logger = logging.getLogger("cowscore")

_CLOSING_SECONDS = 600  # added to the agent's time-out, to allow for retries, finishing and scoring


class TrialBackend(Protocol):
    """What the scheduler needs from a place that runs trials."""

    def start(self, trial_id: int, ticket: UUID) -> None:
        """Start a trial without waiting for it. It is called again with the same ticket if nobody claims the trial."""

    def wait(self) -> None:
        """Block for a short time, or until a trial ends."""

    def stop(self) -> None:
        """End the trials that are running."""


class ThreadBackend:
    def __init__(self, launcher: AgentLauncher) -> None:
        self._launcher = launcher
        self._threads: list[threading.Thread] = []
        self._stopping = threading.Event()
        self._ended = threading.Event()

    def start(self, trial_id: int, ticket: UUID) -> None:
        thread = threading.Thread(target=self._run, args=(trial_id, ticket), daemon=True)
        thread.start()
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]

    def _run(self, trial_id: int, ticket: UUID) -> None:
        try:
            run_trial(trial_id, ticket, lambda run: self._launcher, self._stopping.is_set)
        except Exception:
            logger.exception("The result of trial %s could not be recorded", trial_id)  # its claim will expire
        finally:
            connections.close_all()
            self._ended.set()

    def wait(self) -> None:
        self._ended.wait(1)
        self._ended.clear()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()


class CeleryBackend:
    def __init__(self, timeout: float, queue: str | None) -> None:
        conf = trial_task.app.conf
        if not (conf.broker_url or conf.broker_write_url) or conf.task_always_eager:
            raise CowscoreError("--celery needs a Celery app with a broker, and with tasks that are not eager.")
        limit = int(timeout) + _CLOSING_SECONDS  # overrides the host's time limits, which suit shorter tasks
        self._options: dict[str, Any] = {"soft_time_limit": limit, "time_limit": limit + 30}
        if queue:
            self._options["queue"] = queue

    def start(self, trial_id: int, ticket: UUID) -> None:
        from kombu.exceptions import OperationalError

        try:
            trial_task.apply_async((trial_id, str(ticket)), **self._options)
        except OperationalError as error:
            raise CowscoreError("The broker does not answer. Once it does, go on with --resume.") from error

    def wait(self) -> None:
        time.sleep(0.3)

    def stop(self) -> None:
        """Nothing to do: the scheduler cancels the claims, and a worker that loses its claim ends its agent."""
