"""Choose the tasks of a run, and create its trials."""

from collections.abc import Sequence

from django.db import IntegrityError, transaction

from cowscore_django.errors import BadRequest, UnknownTask
from cowscore_django.models import Run, Task, Trial
from cowscore_django.runs.agents.definitions import Agent
from cowscore_django.runs.agents.environment import masker_for
from cowscore_django.runs.runner import claims
from cowscore_django.suites import get_task
from cowscore_django.transport.target import Target

MAX_TRIALS = 20_000
TIMEOUT = 600.0


def choose_tasks(slugs: Sequence[str], tags: Sequence[str]) -> list[Task]:
    """The named tasks, or all tasks if none is named. With `tags`, only those that have one of them."""
    tasks = [get_task(slug) for slug in dict.fromkeys(slugs)] or list(Task.objects.all())
    if not tasks:
        raise UnknownTask("There are no tasks yet. Load some with `cowscore load FILE`.")
    known = {tag for task in tasks for tag in task.tags}
    if unknown := [tag for tag in tags if tag not in known]:
        raise UnknownTask(f"No chosen task has the tag {unknown[0]!r}. Theirs: {', '.join(sorted(known)) or 'none'}.")
    return [task for task in tasks if not tags or not set(tags).isdisjoint(task.tags)]


def label_taken_error(label: str) -> BadRequest:
    return BadRequest(f"There is a run {label!r} already. Go on with it by --resume, or choose another label.")


def create_run(label: str, agent: Agent, target: Target, tasks: Sequence[Task], trials: int, timeout: float) -> Run:
    try:
        with transaction.atomic():
            run = Run.objects.create(
                label=label,
                agent_kind=agent.kind,
                agent=agent.describe(masker_for(target)),
                agent_name=agent.name,
                base_url=target.url,
                header_names=list(target.headers),
                timeout=timeout,
            )
            add_trials(run, tasks, trials)
    except IntegrityError as error:
        raise label_taken_error(label) from error
    return run


def add_trials(run: Run, tasks: Sequence[Task], trials: int) -> None:
    """
    Create trial 1 of every task, then trial 2, and so on, skipping those that exist. In that order a run that is cut
    short has tried every task, and trials that run together seldom lock the same rows.
    """
    if len(tasks) * trials > MAX_TRIALS:
        raise BadRequest(f"{len(tasks)} tasks × {trials} trials is over the limit of {MAX_TRIALS:,} in one run.")
    planned = [Trial(run=run, task=task, number=number) for number in range(1, trials + 1) for task in tasks]
    Trial.objects.bulk_create(planned, batch_size=1000, ignore_conflicts=True)


def check_same_agent(run: Run, agent: Agent, target: Target) -> None:
    """Refuse to resume a run with another agent or without its headers, which would mix unlike results."""
    if (agent.kind, agent.describe(masker_for(target))) != (run.agent_kind, run.agent):
        raise BadRequest(f"Run {run.label!r} is of another agent: {run.agent}. Give this one a label of its own.")
    given = {name.lower() for name in target.headers}
    if missing := [name for name in run.header_names if name.lower() not in given]:
        raise BadRequest(f"Headers are never stored. Give --header again for {', '.join(missing)}.")


def reopen(run: Run, agent: Agent, target: Target, timeout: float | None, errors: Sequence[int]) -> None:
    """Store the options of a resumed run, and make the trials with the ids in `errors` pending again."""
    run.base_url, run.agent_name, run.timeout = target.url, agent.name, timeout or run.timeout
    run.save(update_fields=["base_url", "agent_name", "timeout"])
    claims.reset(run.trials.filter(pk__in=errors))
