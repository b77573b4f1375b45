"""A whole run in one call, for the pytest fixture."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from cowscore_django import suites
from cowscore_django.runs import planning, runner
from cowscore_django.runs.agents import Agent, find_agent
from cowscore_django.runs.crews import Threads
from cowscore_django.runs.launching import Launcher
from cowscore_django.runs.summary import Summary
from cowscore_django.runs.target import Target


def run_agent(
    agent: str | Callable[[str, str], Any],
    *tasks: str,
    base_url: str,
    load: str | os.PathLike[str] | None = None,
    tags: Sequence[str] = (),
    headers: Mapping[str, str] | None = None,
    trials: int = 1,
    concurrency: int = 1,
    timeout: float = planning.TIMEOUT,
) -> Summary:
    """`agent` is what `--agent` takes, or a function of (prompt, base_url), which runs here with no time-out."""
    if min(trials, concurrency) < 1 or timeout <= 0:
        raise ValueError("trials, concurrency and timeout must be above 0.")
    if isinstance(agent, str):
        chosen = find_agent(agent)
    else:
        chosen = Agent("callable", getattr(agent, "__qualname__", type(agent).__name__), function=agent)
    loaded = [entry.task.slug for entry in suites.load([Path(load)])] if load else []
    target = Target.parse(base_url, [*chosen.headers, *(f"{name}: {value}" for name, value in (headers or {}).items())])
    selected = planning.choose_tasks(tasks or loaded, tags)
    launcher = Launcher.prepare(chosen, target)
    run = planning.create_run(f"pytest-{uuid4().hex[:12]}", chosen, target, selected, trials, timeout)
    runner.replay_references(run, target)
    runner.conduct(run, Threads(launcher), concurrency)
    return Summary(run, output=True)
