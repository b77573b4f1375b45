"""The options of `run`, `compare` and `report`, which manage.py and the console script share. It needs no database."""

import json
import os
import signal
import threading
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cowscore_django.errors import BadRequest, CowscoreError
from cowscore_django.output import Output, UsageError
from cowscore_django.runs.agents.definitions import MAX_CALLS, Agent, find_agent, pairs

INTERRUPTED = 130
_OF_THE_MODEL = ("model_url", "max_calls", "system_prompt", "schema", "mcp", "mcp_env", "model_option")


def _between(low: float, high: float, kind: Callable[[str], float] = int) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise ArgumentTypeError(f"must be from {low:g} to {high:g}")
        return value

    return number


def add_run_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--label", metavar="NAME", required=True, help="the run's name, for report and compare")
    add("--base-url", metavar="URL", help="where the agent's requests go")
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
    add = parser.add_argument_group("the built-in agent, in place of --agent").add_argument
    add("--model", metavar="NAME", help="reads OPENAI_API_KEY")
    add("--model-url", metavar="URL", help="of any provider that is compatible with OpenAI's chat completions")
    add("--max-calls", type=_between(1, 2000), metavar="N", help=f"tool calls in a trial (default {MAX_CALLS})")
    add("--system-prompt", type=Path, metavar="FILE", help="replaces the built-in one")
    add("--schema", metavar="PATH", help="the OpenAPI schema: a file, or a path on the host (default: the usual ones)")
    add("--model-option", action="append", default=[], metavar="NAME=JSON", help="passed on to the provider")
    add(
        "--mcp",
        metavar="COMMAND_OR_URL",
        help="use this MCP server's tools; ${COWSCORE_BASE_URL} is the trial's address",
    )
    add_mcp_env(add)


def add_mcp_env(add: Callable[..., Any]) -> None:
    text = "for the MCP server's environment; ${COWSCORE_BASE_URL} is the session's address"
    add("--mcp-env", action="append", default=[], metavar="NAME=VALUE", help=text)


def check_run_options(options: Namespace) -> None:
    if not options.label.strip() or len(options.label) > 200 or not options.label.isprintable():
        raise UsageError("--label must be 1 to 200 printable characters.")
    if (file := options.junit) and (file.is_dir() or not os.access(_nearest_existing(file), os.W_OK)):
        raise UsageError(f"--junit cannot write {file}.")


def agent_from(options: Namespace) -> Agent:
    given = {name: value for name in _OF_THE_MODEL if (value := getattr(options, name))}
    if given and not options.model:
        raise UsageError(f"--{next(iter(given)).replace('_', '-')} applies only with --model.")
    if (options.agent is None) == (not options.model):
        raise UsageError("Give either --agent or --model.")
    if options.model_url and not options.model_url.startswith(("http://", "https://")):
        raise UsageError("--model-url must begin with http:// or https://.")
    if options.system_prompt:
        given["system_prompt"] = _read_prompt(options.system_prompt)
    try:
        if options.agent is not None:
            return find_agent(options.agent)
        extra = {
            name: _json(name, text) for name, text in pairs("--model-option", given.pop("model_option", ())).items()
        }
        given["mcp_env"] = pairs("--mcp-env", options.mcp_env)
        return Agent("model", options.model, model_options=extra, **given)
    except BadRequest as error:
        raise UsageError(str(error)) from error


def _json(name: str, text: str) -> Any:
    """A shell takes the quotes off `reasoning_effort="low"`, so a plain word is text."""
    try:
        return json.loads(text)
    except ValueError as error:
        if not text.replace("-", "_").isidentifier():
            raise UsageError(f"--model-option {name} is not JSON: {error}.") from error
        return text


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


def write_junit(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise CowscoreError(f"{error}. The run is kept: see `cowscore report --format junit`.") from error


def run_status(summary: dict[str, Any], options: Namespace, out: Output) -> int | None:
    """From the run's JSON."""
    if options.fail_under is None or summary["pass_rate"] >= options.fail_under:
        return None
    out.warn(f"{summary['passed']} of {summary['trials']} passed, which is under --fail-under {options.fail_under:g}.")
    return 1


def stopped(out: Output) -> int:
    out.warn("Stopped. To go on, repeat the command with --resume.")
    return INTERRUPTED


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """Treat SIGTERM, with which CI cancels a job, like Ctrl-C. Only the main thread may set a signal handler."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def add_compare_options(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="NAME_A", help="the run from before")
    parser.add_argument("b", metavar="NAME_B", help="the run from after")
    text = "exit 1 if B's pass rate is worse by the paired test, or B fails a task whose every trial A passed"
    parser.add_argument("--fail-on-regression", action="store_true", help=text)
    parser.add_argument("--format", choices=["table", "markdown"], default="table")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write here, not to stdout")


def compare_status(comparison: dict[str, Any], options: Namespace, out: Output) -> int | None:
    """From the comparison's JSON."""
    if not (options.fail_on_regression and comparison["regression"]):
        return None
    out.warn(f"Regression: {comparison['regression']}")
    return 1


def add_report_options(parser: ArgumentParser) -> None:
    parser.add_argument("label", metavar="NAME", help="a run, or the --agent of sessions from `cowscore mcp`")
    parser.add_argument("--format", choices=["table", "csv", "jsonl", "html", "junit", "markdown"], default="table")
    parser.add_argument("--per", choices=["trial", "operation"], help="what a row of csv or jsonl is (default trial)")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write here, not to stdout")


def check_format(options: Namespace) -> None:
    if getattr(options, "per", None) and options.format not in ("csv", "jsonl"):
        raise UsageError("--per applies only to --format csv and jsonl.")
    if options.format == "table" and options.output:
        raise UsageError("--output needs --format, such as markdown.")
    if options.format != "table" and options.json:
        raise UsageError("Give either --json or --format.")


def write_file(parts: Iterable[str], options: Namespace, out: Output) -> None:
    if not options.output:
        out.stdout.writelines(parts)
        return
    try:
        with options.output.open("w", encoding="utf-8", newline="") as file:
            file.writelines(parts)
    except OSError as error:
        raise CowscoreError(f"{options.output} cannot be written: {error.strerror}.") from error
    out.line(f"Wrote {options.output}")
