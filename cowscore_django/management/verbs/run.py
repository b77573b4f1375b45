"""Run an agent on tasks, each trial in a session of its own.

The agent gets the prompt on stdin and the host's address in COWSCORE_BASE_URL. Its stdout is its answer.
"""

import os
import signal
import threading
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cowscore_django.errors import BadRequest, CowscoreError
from cowscore_django.management.output import Output
from cowscore_django.management.verbs import UsageError
from cowscore_django.models import Run, Task
from cowscore_django.runs.agents.definitions import MAX_CALLS, Agent, find_agent, named_agent

if TYPE_CHECKING:
    from cowscore_django.transport.target import Target

_INTERRUPTED = 130


def _between(low: float, high: float, kind: Callable[[str], float] = int) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise ArgumentTypeError(f"must be from {low:g} to {high:g}")
        return value

    return number


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--label", metavar="NAME", required=True, help="the run's name, for report and compare")
    add("--base-url", metavar="URL", help="where the host is served")
    add("--agent", metavar="COMMAND", help="a shell command, a function's dotted path, or a name in COWSCORE['AGENTS']")
    add("--header", action="append", default=[], metavar="'NAME: VALUE'", help="added for the agent; may read $NAME")
    add("--task", action="append", default=[], metavar="SLUG", help="only this task; can be repeated")
    add("--tag", action="append", default=[], help="only tasks with this tag; can be repeated")
    add("--trials", type=_between(1, 1000), metavar="N", help="of each task (default 1)")
    add("--concurrency", type=_between(1, 256), default=4, metavar="N", help="trials at once (default 4)")
    add("--timeout", type=_between(0.01, 86400, float), metavar="S", help="seconds for each trial (default 600)")
    add("--fail-under", type=_between(0, 1, float), metavar="RATE", help="exit 1 below this pass rate, from 0 to 1")
    add("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    add("--resume", action="store_true", help="go on with the unfinished trials of this label")
    add("--retry-errors", action="store_true", help="as --resume, and run again the trials that were errors")
    add("--celery", action="store_true", help="run trials on workers; --agent must be a name in COWSCORE['AGENTS']")
    add("--queue", metavar="NAME", help="with --celery: the queue for trials")
    add = parser.add_argument_group("the built-in agent, in place of --agent").add_argument
    add("--model", metavar="NAME", help="reads OPENAI_API_KEY")
    add("--model-url", metavar="URL", help="of any provider that is compatible with OpenAI's chat completions")
    add("--max-calls", type=_between(1, 2000), metavar="N", help=f"tool calls in a trial (default {MAX_CALLS})")
    add("--system-prompt", type=Path, metavar="FILE", help="replaces the built-in one")
    add("--schema", metavar="PATH", help="the OpenAPI schema: a file, or a path on the host (default: the usual ones)")


def handle(options: Namespace, out: Output) -> int | None:
    from cowscore_django.management import run_output
    from cowscore_django.runs.agents.launcher import AgentLauncher
    from cowscore_django.runs.runner import backends, plans, scheduler
    from cowscore_django.transport.probe import verified_probe

    run, agent, target = _parse_options(options)
    tasks = plans.choose_tasks(options.task, options.tag) if not run or options.task or options.tag else []
    timeout = options.timeout or (run.timeout if run else plans.TIMEOUT)
    try:
        with _sigterm_as_interrupt():
            backend: backends.TrialBackend
            if options.celery:
                with verified_probe(target):
                    backend = backends.CeleryBackend(timeout, options.queue)
            else:
                backend = backends.ThreadBackend(AgentLauncher.prepare(agent, target))
            if run:
                _resume(run, agent, target, tasks, options)
            else:
                run = plans.create_run(options.label, agent, target, tasks, options.trials or 1, timeout)
            with run_output.show_progress(run, out) as progress:
                scheduler.replay_references(run, target, progress.replaying)
                progress.begin()
                scheduler.run_trials(run, backend, options.concurrency, progress.ended)
    except KeyboardInterrupt:
        if run:
            _report(run, options, out)
        out.warn("Stopped. To go on, repeat the command with --resume.")
        return _INTERRUPTED
    return _report(run, options, out)


def _parse_options(options: Namespace) -> tuple[Run | None, Agent, "Target"]:
    from cowscore_django.runs.runner import plans
    from cowscore_django.transport.target import Target

    if not options.label.strip() or len(options.label) > 200 or not options.label.isprintable():
        raise UsageError("--label must be 1 to 200 printable characters.")
    if (file := options.junit) and (file.is_dir() or not os.access(_nearest_existing(file), os.W_OK)):
        raise UsageError(f"--junit cannot write {file}.")
    if options.queue and not options.celery:
        raise UsageError("--queue applies only with --celery.")
    run = Run.objects.filter(label=options.label).first()
    if run and not (options.resume or options.retry_errors):
        raise plans.label_taken_error(run.label)
    try:
        agent = _agent(options, run)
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
    if run:
        plans.check_same_agent(run, agent, target)
    return run, agent, target


def _agent(options: Namespace, run: Run | None) -> Agent:
    names = ("model_url", "max_calls", "system_prompt", "schema")
    given = {name: value for name in names if (value := getattr(options, name))}
    if given and not options.model:
        raise UsageError(f"--{next(iter(given)).replace('_', '-')} applies only with --model.")
    if options.agent is None and not options.model and run and run.agent_name:
        return named_agent(run.agent_name)
    if (options.agent is None) == (not options.model):
        raise UsageError("Give either --agent or --model.")
    if options.agent is not None:
        return find_agent(options.agent)
    if options.model_url and not options.model_url.startswith(("http://", "https://")):
        raise UsageError("--model-url must begin with http:// or https://.")
    if options.system_prompt:
        given["system_prompt"] = _read_prompt(options.system_prompt)
    return Agent("model", options.model, **given)


def _read_prompt(file: Path) -> str:
    try:
        data = file.read_bytes()
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"--system-prompt must be a file of UTF-8 text: {error}") from error
    if not text.strip():
        raise UsageError(f"--system-prompt {file} is empty.")
    return text.replace("\r\n", "\n").strip()


def _nearest_existing(file: Path) -> Path:
    return next(path for path in (file, *file.absolute().parents) if path.exists())


def _resume(run: Run, agent: Agent, target: "Target", tasks: list[Task], options: Namespace) -> None:
    from cowscore_django.runs.reports.results import results_of
    from cowscore_django.runs.runner import plans

    results = results_of(run.trials.all())
    if tasks or options.trials:
        trials = options.trials or max((result.trial.number for result in results), default=1)
        plans.add_trials(run, tasks or list({result.trial.task for result in results}), trials)
    errors = [result.trial.pk for result in results if options.retry_errors and result.status == "error"]
    plans.reopen(run, agent, target, options.timeout, errors)


def _report(run: Run, options: Namespace, out: Output) -> int | None:
    from cowscore_django.management import run_output
    from cowscore_django.runs.reports.junit import junit
    from cowscore_django.runs.reports.summary import RunSummary
    from cowscore_django.runs.reports.tool_surface import ToolSurface

    summary = RunSummary(run, output=bool(options.junit))
    if options.junit:
        try:
            options.junit.parent.mkdir(parents=True, exist_ok=True)
            options.junit.write_text(junit(summary), encoding="utf-8")
        except OSError as error:
            raise CowscoreError(f"{error}. The run is kept: see `cowscore report --format junit`.") from error
    out.json(summary.as_json())
    if not out.as_json:
        run_output.show_summary(summary, out)
        run_output.show_surface(ToolSurface(summary), out, most=3)
    if options.fail_under is not None and summary.pass_rate < options.fail_under:
        out.warn(f"{summary.passed} of {summary.trials} passed, which is under --fail-under {options.fail_under:g}.")
        return 1
    return None


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Treat SIGTERM, with which CI cancels a job, like Ctrl-C. Only the main thread may set a signal handler."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
