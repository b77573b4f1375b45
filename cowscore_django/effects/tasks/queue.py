"""The operation's own task queue, whichever library a task came from."""

import inspect
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from django.conf import settings
from django.utils import timezone, translation

from cowscore_django.conf import config
from cowscore_django.context import Active, EffectDraft
from cowscore_django.effects.record import HELD, brief, record

DEEPEST = 50  # tasks started by tasks; each step of a chain is one
MOST = 2000  # tasks run for one operation
RETRIES = 5


@dataclass
class Job:
    name: str
    id: str
    arguments: dict[str, Any]
    keep: Callable[[], bytes]  # the payload to hold
    run: Callable[["Job"], None] | None  # None: only another service knows this task
    eta: object = None
    retries: int = 0
    depth: int = 0
    blocked_before: int = 0
    effect: EffectDraft = field(init=False)

    def fail(self, active: Active, error: str, state: str = "failed") -> None:
        self.effect.state, self.effect.detail["error"] = state, brief(active, error)


@dataclass
class Queue:
    waiting: deque[Job] = field(default_factory=deque)
    jobs: dict[str, Job] = field(default_factory=dict)  # the latest under each id
    admitted: int = 0
    looks: Counter[str] = field(default_factory=Counter)  # how often the host has asked after each job
    runs: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, active: Active) -> "Queue":
        return active.state(cls)


_running: ContextVar[Job | None] = ContextVar("cowscore_task", default=None)


def submit(active: Active, job: Job) -> None:
    if admit(active, job):
        Queue.of(active).waiting.append(job)


def admit(active: Active, job: Job) -> bool:
    """Record the job, and say whether it is to run in the session."""
    queue, parent = Queue.of(active), _running.get()
    job.depth = parent.depth + 1 if parent else 0
    state, reason = _decide(active, job, parent)
    # What a rule drops is of no interest, and is often a log of the whole request.
    arguments = None if state == "dropped" and not job.depth else job.arguments
    detail = {"arguments": arguments, "eta": job.eta, "retry": job.retries, "reason": reason}
    payload = job.keep() if state == HELD else None
    job.effect = record(active, "task", state, job.name, **{name: item for name, item in detail.items() if item})
    job.effect.payload = payload
    queue.jobs[job.id] = job
    queue.admitted += state == "queued"
    return state == "queued"


def _decide(active: Active, job: Job, parent: Job | None) -> tuple[str, str]:
    rules = config().effects.get("tasks", {})
    pattern = next((pattern for pattern in rules if fnmatchcase(job.name, pattern)), None)
    rule = rules.get(pattern, "run")
    if rule != "run":
        return HELD if rule == "hold" else "dropped", f"The rule for {pattern} says {rule}."
    if job.eta and not job.retries and pattern != job.name:
        return HELD, "It is meant for later."
    if job.run is None:
        return HELD, "This app does not define it."
    if job.retries and parent and active.blocked_calls > parent.blocked_before:
        return "dropped", "Not retried: its HTTP request would be blocked again."
    if job.retries > RETRIES:
        return "dropped", f"A session retries a task {RETRIES} times at most."
    if job.depth >= DEEPEST:
        return "dropped", f"Tasks may start tasks {DEEPEST} deep at most."
    if Queue.of(active).admitted >= MOST:
        return "dropped", f"An operation runs {MOST:,} tasks at most."
    return "queued", ""


def look(active: Active, job_id: str) -> None:
    """The host asks how a job is doing. If it keeps asking, it is polling, and would do so for ever."""
    queue = Queue.of(active)
    queue.looks[job_id] += 1
    if (job := queue.jobs.get(job_id)) and job.effect.state == "queued" and queue.looks[job_id] > 2:
        drain(active)


def drain(active: Active) -> None:
    waiting = Queue.of(active).waiting
    while waiting:
        job = waiting.popleft()
        if job.run is None or job.effect.state != "queued":
            continue  # revoked
        # A worker knows nothing of the language and time zone that the request chose.
        with running(active, job), timezone.override(None), translation.override(settings.LANGUAGE_CODE):
            job.run(job)


@contextmanager
def running(active: Active, job: Job) -> Iterator[None]:
    """Mark what happens in the block as the job's."""
    outer = active.origin
    active.database.collect(outer)
    Queue.of(active).runs[job.id] += 1
    job.effect.state, job.blocked_before = "ran", active.blocked_calls
    active.origin, token = job.name, _running.set(job)
    try:
        yield
    except Exception as error:
        job.fail(active, describe(error))
        active.database.collect(job.name)
        raise
    else:
        active.database.collect(job.name)
    finally:
        _running.reset(token)
        active.origin = outer


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def named(function: Callable[..., Any] | None, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments under their parameters' names, because secrets are found by name."""
    names: list[str] = []
    if function:
        with suppress(TypeError, ValueError):
            parameters = inspect.signature(function).parameters.values()
            names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return {names[index] if index < len(names) else str(index): value for index, value in enumerate(args)} | {**kwargs}
