"""Choose the tasks of a run, and create its trials."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from django.db import IntegrityError, transaction

from cowscore_django.conf import config
from cowscore_django.errors import BadRequest, UnknownTask
from cowscore_django.models import Run, Task, Trial
from cowscore_django.runs.agents.definitions import Agent, Description
from cowscore_django.runs.reports.results import UNFINISHED, results_of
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


@dataclass(frozen=True)
class Plan:
    """What is None keeps a resumed run's value, or has its default."""

    label: str
    slugs: Sequence[str] | None = None
    tags: Sequence[str] | None = None
    trials: int | None = None
    timeout: float | None = None


def warnings() -> list[str]:
    if config().require_session:
        return []
    return ["REQUIRE_SESSION is not set, so an agent that finds the host's own address and a key can change real data."]


def existing(label: str, described: Description, resume: bool | None) -> Run | None:
    """The run to resume, if there is one. One of another agent is refused, since that would mix unlike results."""
    if not (run := Run.objects.filter(label=label).first()):
        return None
    if not resume:
        raise _label_taken(label)
    if (described.agent_kind, described.agent) != (run.agent_kind, run.agent):
        raise BadRequest(f"Run {run.label!r} is of another agent: {run.agent}. Give this one a label of its own.")
    given = {name.lower() for name in described.header_names}
    if missing := [name for name in run.header_names if name.lower() not in given]:
        raise BadRequest(f"Headers are never stored. Give --header again for {', '.join(missing)}.")
    return run


def _label_taken(label: str) -> BadRequest:
    return BadRequest(f"There is a run {label!r} already. Go on with it by --resume, or choose another label.")


def tasks_of(plan: Plan, run: Run | None) -> list[Task]:
    return choose_tasks(plan.slugs or (), plan.tags or ()) if not run or plan.slugs or plan.tags else []


def start(run: Run | None, plan: Plan, described: Description, retry_errors: bool = False) -> Run:
    """Create the run, or bring the one that is resumed up to date."""
    tasks = tasks_of(plan, run)
    if run is None:
        return _create(plan.label, described, tasks, plan.trials or 1, plan.timeout or TIMEOUT)
    results = results_of(run.trials.all())
    if tasks or plan.trials:
        trials = plan.trials or max((result.trial.number for result in results), default=1)
        add_trials(run, tasks or list({result.trial.task for result in results}), trials)
    run.base_url, run.agent_name, run.timeout = described.base_url, described.agent_name, plan.timeout or run.timeout
    errors = [result.trial.pk for result in results if retry_errors and result.status == "error"]
    claims.reset(run.trials.filter(pk__in=errors))
    run.finished_at = None if run.trials.filter(status__in=UNFINISHED).exists() else run.finished_at
    run.save(update_fields=["base_url", "agent_name", "timeout", "finished_at"])
    return run


def create_run(label: str, agent: Agent, target: Target, tasks: Sequence[Task], trials: int, timeout: float) -> Run:
    return _create(label, Description.of(agent, target), tasks, trials, timeout)


def _create(label: str, described: Description, tasks: Sequence[Task], trials: int, timeout: float) -> Run:
    try:
        with transaction.atomic():
            run = Run.objects.create(label=label, timeout=timeout, **asdict(described))
            add_trials(run, tasks, trials)
    except IntegrityError as error:
        raise _label_taken(label) from error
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
