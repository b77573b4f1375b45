"""A whole run in one call, for the pytest fixture."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from cowscore_django import suites
from cowscore_django.runs.agents.definitions import Agent, find_agent
from cowscore_django.runs.agents.launcher import AgentLauncher
from cowscore_django.runs.reports.summary import RunSummary
from cowscore_django.runs.runner import plans, scheduler
from cowscore_django.runs.runner.backends import ThreadBackend
from cowscore_django.transport.target import Target
from cowscore_django.transport.throwaway import verified_probe


def run_agent(
    agent: str | Callable[[str, str], Any],
    *tasks: str,
    base_url: str,
    load: str | os.PathLike[str] | None = None,
    tags: Sequence[str] = (),
    headers: Mapping[str, str] | None = None,
    trials: int = 1,
    concurrency: int = 1,
    timeout: float = plans.TIMEOUT,
) -> RunSummary:
    """
    `agent` is anything that `--agent` takes, or a function of (prompt, base_url). A function is called in this process,
    with no time-out.
    """
    if min(trials, concurrency) < 1 or timeout <= 0:
        raise ValueError("trials, concurrency and timeout must be above 0.")
    if isinstance(agent, str):
        chosen = find_agent(agent)
    else:
        chosen = Agent("callable", getattr(agent, "__qualname__", type(agent).__name__), function=agent)
    loaded = [entry.task.slug for entry in suites.load([Path(load)])] if load else []
    target = Target.parse(base_url, [*chosen.headers, *(f"{name}: {value}" for name, value in (headers or {}).items())])
    selected = plans.choose_tasks(tasks or loaded, tags)
    launcher = AgentLauncher.prepare(chosen, target, verified_probe(target))
    run = plans.create_run(f"pytest-{uuid4().hex[:12]}", chosen, target, selected, trials, timeout)
    scheduler.replay_references(run, target)
    scheduler.run_trials(run, ThreadBackend(launcher), concurrency)
    return RunSummary(run, output=True)
