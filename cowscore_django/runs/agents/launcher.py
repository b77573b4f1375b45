"""Check that an agent can start on this machine, and run it for one trial."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cowscore_django.errors import BadRequest
from cowscore_django.models import Trial
from cowscore_django.runs.agents import entrypoint
from cowscore_django.runs.agents.definitions import Agent
from cowscore_django.runs.agents.environment import agent_environment, masker_for
from cowscore_django.runs.agents.process import OutputBuffer, ProcessResult, run_process
from cowscore_django.runs.agents.schema_loader import find_schema
from cowscore_django.runs.agents.transcripts import read_transcript
from cowscore_django.runs.proxy.server import TrialProxy
from cowscore_django.transport.probe import verified_probe
from cowscore_django.transport.target import Target

_ENTRYPOINT = (sys.executable, "-m", entrypoint.__name__)
_IMPORT_SECONDS = 120


@dataclass(frozen=True)
class AgentResult:
    answer: str
    fields: dict[str, Any]  # values for the Trial's columns
    escaped: bool  # a write was answered outside the session


@dataclass(frozen=True)
class AgentLauncher:
    agent: Agent
    target: Target
    schema: dict[str, Any] | None = field(repr=False)

    @classmethod
    def prepare(cls, agent: Agent, target: Target) -> "AgentLauncher":
        """Raises if the host does not isolate, or if the agent could never start."""
        with verified_probe(target) as probe:
            schema = find_schema(agent.schema, target, probe) if agent.kind == "model" else None
        launcher = cls(agent, target, schema)
        if problem := launcher._startup_problem():
            raise BadRequest(f"Nothing was run: {masker_for(target).text(problem)}")
        return launcher

    def _startup_problem(self) -> str:
        """Why the agent could never start, or nothing."""
        agent, env = self.agent, self._environment()
        if agent.kind == "model":
            if not find_spec("openai"):
                return "--model needs the openai extra: pip install openai"
            if not (agent.model_url or env.get("OPENAI_BASE_URL") or env.get("OPENAI_API_KEY")):
                return "set OPENAI_API_KEY, or give --model-url for another provider."
        elif agent.kind == "callable" and not agent.function:
            deadline = time.monotonic() + _IMPORT_SECONDS
            done = run_process([*_ENTRYPOINT, "check", agent.value], "", env, lambda: time.monotonic() > deadline)
            if done.code != 0:
                return (
                    f"{agent.value} must be a function of (prompt, base_url) that can be imported without Django's "
                    f"settings. {_last_line(done.stderr)}"
                )
        elif agent.kind == "command" and (program := re.match(r"\s*([\w./-]+)(?:\s+(?!\()|$)", agent.value)):
            lookup = ["/bin/sh", "-c", 'command -v -- "$0"', program[1]]
            if subprocess.run(lookup, env=env, capture_output=True).returncode:
                return f"{program[1]!r} is no program, no importable function and no name in COWSCORE['AGENTS']."
        return ""

    def _environment(self) -> dict[str, str]:
        env = agent_environment(self.target)
        if self.agent.kind != "command":
            env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        return env

    def attempt(
        self, session_id: str, slug: str, prompt: str, timeout: float, stopped: Callable[[], bool]
    ) -> AgentResult:
        """
        Run the agent behind a proxy for this session, until it ends, its time is up or `stopped()` is true. Everything
        in the result is masked.
        """
        masker = masker_for(self.target)
        with tempfile.TemporaryDirectory(prefix="cowscore-", ignore_cleanup_errors=True) as folder:
            transcript_file = Path(folder, "transcript.jsonl")
            with TrialProxy(self.target, session_id, timeout) as proxy:
                env = self._environment() | {
                    "COWSCORE_BASE_URL": proxy.url,
                    "COWSCORE_SESSION_ID": session_id,
                    "COWSCORE_TASK": slug,
                    "COWSCORE_TRANSCRIPT": str(transcript_file),
                }
                began = time.monotonic()

                def seconds() -> float:
                    return max(0, time.monotonic() - began - proxy.upstream.waited)

                if self.agent.function:
                    done = _call(self.agent.function, prompt, proxy.url)
                else:
                    done = run_process(self._argv(Path(folder)), prompt, env, lambda: stopped() or seconds() > timeout)
                spent = seconds()
            transcript = read_transcript(transcript_file, masker)
        status, reason = self._status_and_reason(done, proxy.upstream.fault, timeout)
        texts = {"reason": reason, "stdout": done.stdout, "stderr": done.stderr}
        masked = {name: masker.prose(masker.text(text)) for name, text in texts.items()}
        figures = {"exit_code": done.code, "seconds": spent, **transcript.tokens}
        answer = masker.text(proxy.rewriter.to_host_urls(done.stdout)).strip()
        fields = {"status": status, "transcript": transcript.steps, **masked, **figures}
        return AgentResult(answer, fields, proxy.upstream.escaped)

    def _argv(self, folder: Path) -> list[str]:
        agent = self.agent
        if agent.kind == "command":
            return ["/bin/sh", "-c", agent.value]
        if agent.kind == "callable":
            return [*_ENTRYPOINT, "callable", agent.value]
        options = {name: getattr(agent, name) for name in ("model_url", "system_prompt", "max_calls")}
        file = folder / "model.json"
        file.write_text(json.dumps({"model": agent.value, "schema": self.schema, **options}, default=str))
        return [*_ENTRYPOINT, "model", str(file)]

    def _status_and_reason(self, done: ProcessResult, fault: str, timeout: float) -> tuple[str, str]:
        """A fault that the proxy saw comes first: it may be the reason why the agent crashed or hung."""
        if fault:
            return Trial.Status.ERRORED, fault
        if done.code == 0:
            return Trial.Status.COMPLETED, ""
        if done.code is None:
            return Trial.Status.TIMED_OUT, f"The agent was stopped after {timeout:g} seconds."
        if done.code == entrypoint.PROVIDER_FAULT and self.agent.kind == "model":
            return Trial.Status.ERRORED, _last_line(done.stderr)
        how = f"exited with status {done.code}" if done.code > 0 else f"was killed by signal {-done.code}"
        return Trial.Status.CRASHED, f"The agent {how}. {_last_line(done.stderr)}".strip()


def _call(function: Callable[..., Any], prompt: str, base_url: str) -> ProcessResult:
    """Call a test's function in this process, and report on it as if it had been a process."""
    try:
        return ProcessResult(
            0, OutputBuffer().add(entrypoint.call(function, prompt, base_url).encode(errors="replace")).text(), ""
        )
    except (Exception, SystemExit):
        return ProcessResult(1, "", traceback.format_exc())


def _last_line(text: str) -> str:
    line = text.strip().rpartition("\n")[2]
    return line if len(line) <= 500 else line[:500].rpartition(" ")[0] + " …"
