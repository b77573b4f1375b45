"""Run an agent on tasks, each trial in a session of its own.

The agent gets the prompt on stdin and the host's address in COWSCORE_BASE_URL. Its stdout is its answer.
"""

from argparse import ArgumentParser, Namespace

from cowscore_django.errors import BadRequest
from cowscore_django.models import Run
from cowscore_django.output import Output, UsageError
from cowscore_django.runs import options as shared
from cowscore_django.runs.agents.definitions import Agent, Description, named_agent
from cowscore_django.transport.target import Target


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_run_options(parser)
    add = parser.add_argument
    add("--celery", action="store_true", help="run trials on workers; --agent must be a name in COWSCORE['AGENTS']")
    add("--queue", metavar="NAME", help="with --celery: the queue for trials")


def handle(options: Namespace, out: Output) -> int | None:
    from cowscore_django.management.progress import show_progress
    from cowscore_django.runs.agents.launcher import AgentLauncher
    from cowscore_django.runs.runner import backends, plans, scheduler
    from cowscore_django.transport.throwaway import verified_probe

    agent, target = _parse_options(options)
    plan = plans.Plan(options.label, options.task, options.tag, options.trials, options.timeout)
    described = Description.of(agent, target)
    run = plans.existing(plan.label, described, options.resume or options.retry_errors)
    plans.tasks_of(plan, run)  # so that a misspelt slug is refused at once
    try:
        with shared.sigterm_as_interrupt():
            backend: backends.TrialBackend
            if options.celery:
                with verified_probe(target):
                    backend = backends.CeleryBackend(
                        plan.timeout or (run.timeout if run else plans.TIMEOUT), options.queue
                    )
            else:
                backend = backends.ThreadBackend(AgentLauncher.prepare(agent, target, verified_probe(target)))
            run = plans.start(run, plan, described, options.retry_errors)
            for warning in (*plans.warnings(), *agent.warnings):
                out.warn(warning)
            with show_progress(run, out) as progress:
                scheduler.replay_references(run, target, progress.replaying)
                progress.begin()
                scheduler.run_trials(run, backend, options.concurrency, progress.ended)
    except KeyboardInterrupt:
        if run:
            _report(run, options, out)
        return shared.stopped(out)
    return _report(run, options, out)


def _parse_options(options: Namespace) -> tuple[Agent, Target]:
    shared.check_run_options(options)
    if options.queue and not options.celery:
        raise UsageError("--queue applies only with --celery.")
    run = Run.objects.filter(label=options.label).first() if options.resume or options.retry_errors else None
    try:
        is_named = options.agent is None and not options.model and run and run.agent_name
        agent = named_agent(run.agent_name) if run and is_named else shared.agent_from(options)
        if not (base_url := options.base_url or agent.base_url or (run and run.base_url)):
            raise UsageError("--base-url is required, such as http://127.0.0.1:8000.")
        target = Target.parse(base_url, [*agent.headers, *options.header])
    except BadRequest as error:
        raise UsageError(str(error)) from error
    if options.celery and (not agent.name or options.header):
        raise UsageError(
            "A worker takes no command or header from a message. Put both in COWSCORE['AGENTS'], as "
            "{'mine': {'command': …, 'headers': […]}}, and give --agent mine without --header."
        )
    return agent, target


def _report(run: Run, options: Namespace, out: Output) -> int | None:
    from cowscore_django.runs.reports import views

    if options.junit:
        shared.write_junit(options.junit, "".join(views.report(run.label, "junit", "trial", out)[1]))
    document, _ = views.report(run.label, "table", "trial", out, most=3)
    out.json(document)
    return shared.run_status(document, options, out)
