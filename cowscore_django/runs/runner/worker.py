"""
The Celery task of `run --celery`. A message holds only a trial's id and ticket. The command and the headers come from
the worker's own settings, so that access to the broker is not enough to run a command.
"""

from functools import lru_cache
from typing import TYPE_CHECKING
from uuid import UUID

from celery import shared_task

from cowscore_django.context import note_serving_production

if TYPE_CHECKING:
    from cowscore_django.models import Run
    from cowscore_django.runs.agents.launcher import AgentLauncher


@shared_task(name="cowscore.run_trial", ignore_result=True)
def trial_task(trial_id: int, ticket: str) -> None:
    from cowscore_django.runs.runner.trials import run_trial

    note_serving_production()
    run_trial(trial_id, UUID(ticket), _launcher)


def _launcher(run: "Run") -> "AgentLauncher":
    return _prepared(run.pk, run.agent_name, run.base_url)


@lru_cache(maxsize=8)
def _prepared(run_id: int, agent_name: str, base_url: str) -> "AgentLauncher":
    """
    Cached by run, so each worker process probes the host once. The runner's own probe is not enough, because the same
    address may lead to another server from this machine.
    """
    from cowscore_django.runs.agents.definitions import named_agent
    from cowscore_django.runs.agents.launcher import AgentLauncher
    from cowscore_django.transport.target import Target
    from cowscore_django.transport.throwaway import verified_probe

    agent = named_agent(agent_name)
    target = Target.parse(agent.base_url or base_url, agent.headers)
    return AgentLauncher.prepare(agent, target, verified_probe(target))
