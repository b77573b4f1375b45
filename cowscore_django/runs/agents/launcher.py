"""Check that an agent can start on this machine, and run it for one trial."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cowscore_django.errors import BadRequest
from cowscore_django.runs.agents import entrypoint, mcp_servers
from cowscore_django.runs.agents.definitions import Agent, Description
from cowscore_django.runs.agents.environment import agent_environment, masker_for
from cowscore_django.runs.agents.process import OutputBuffer, ProcessResult, run_process
from cowscore_django.runs.agents.schema_loader import find_schema
from cowscore_django.runs.agents.transcripts import read_transcript
from cowscore_django.runs.proxy.server import TrialProxy
from cowscore_django.transport.probe import Probe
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
    def prepare(cls, agent: Agent, target: Target, verified: AbstractContextManager[Probe]) -> "AgentLauncher":
        """Raises if the host does not isolate, or if the agent could never start."""
        with verified as probe:
            schema = find_schema(agent.schema, target, probe) if agent.kind == "model" and not agent.mcp else None
        launcher = cls(agent, target, schema)
        if problem := launcher._startup_problem():
            raise BadRequest(f"Nothing was run: {masker_for(target).text(problem)}")
        return launcher

    @property
    def description(self) -> Description:
        return Description.of(self.agent, self.target)

    @property
    def _mcp_server(self) -> str:
        """One that the host serves itself is reached through the trial's address."""
        server, root = self.agent.mcp, self.target.url
        return mcp_servers.ADDRESS + server.removeprefix(root) if f"{server}/".startswith(f"{root}/") else server

    def _mcp_problem(self) -> str:
        if not find_spec("mcp"):
            return f"--mcp {mcp_servers.NEEDS_EXTRA}"
        if not mcp_servers.is_url(server := self._mcp_server):
            program = next(iter(mcp_servers.command_of(server)), "")
            return "" if shutil.which(program) else f"the MCP server {program!r} is no program."
        if mcp_servers.ADDRESS in server:
            return ""
        return (
            "an MCP server at another address cannot be pointed at a trial's session, and would change the real data. "
            f"Give its command, or a URL with {mcp_servers.ADDRESS} in it."
        )

    def _startup_problem(self) -> str:
        """Why the agent could never start, or nothing."""
        agent, env = self.agent, self._environment()
        if agent.kind == "model":
            if not find_spec("openai"):
                return "--model needs the openai extra: pip install openai"
            if not (agent.model_url or env.get("OPENAI_BASE_URL") or env.get("OPENAI_API_KEY")):
                return "set OPENAI_API_KEY, or give --model-url for another provider."
            return self._mcp_problem() if agent.mcp else ""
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
        if self.agent.mcp:
            env[mcp_servers.USERS_PATH] = env.get("PYTHONPATH", "")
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
        masker.learn_named(self.agent.mcp_env)
        with tempfile.TemporaryDirectory(prefix="cowscore-", ignore_cleanup_errors=True) as folder:
            transcript_file, call_file = Path(folder, "transcript.jsonl"), Path(folder, "call")
            call_file.touch()
            with TrialProxy(self.target, session_id, timeout, label=call_file.read_text) as proxy:
                env = (
                    self._environment()
                    | {
                        "COWSCORE_BASE_URL": proxy.url,
                        "COWSCORE_SESSION_ID": session_id,
                        "COWSCORE_TASK": slug,
                        "COWSCORE_TRANSCRIPT": str(transcript_file),
                    }
                    | ({"COWSCORE_CALL": str(call_file)} if self.agent.mcp else {})
                )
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
        if status == "completed" and self.agent.kind == "model":  # it says when it was stopped
            reason = next((step["text"] for step in transcript.steps if step["kind"] == "note"), "")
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
        options |= {"extra": dict(agent.model_options), "mcp": self._mcp_server, "mcp_env": dict(agent.mcp_env)}
        file = folder / "model.json"
        file.write_text(json.dumps({"model": agent.value, "schema": self.schema, **options}, default=str))
        return [*_ENTRYPOINT, "model", str(file)]

    def _status_and_reason(self, done: ProcessResult, fault: str, timeout: float) -> tuple[str, str]:
        """A fault that the proxy saw comes first: it may be the reason why the agent crashed or hung."""
        if fault:
            return "errored", fault
        if done.code == 0:
            return "completed", ""
        if done.code is None:
            return "timed_out", f"The agent was stopped after {timeout:g} seconds."
        if done.code == entrypoint.PROVIDER_FAULT and self.agent.kind == "model":
            reason, earlier = _last_line(done.stderr), done.stderr.strip().rpartition("\n")[0]
            if earlier and reason.startswith(mcp_servers.NOT_STARTED):
                reason += f". Its last words: {_last_line(earlier)}"
            return "errored", reason
        if done.code == entrypoint.MODEL_FAILURE and self.agent.kind == "model":
            return "crashed", _last_line(done.stderr)
        how = f"exited with status {done.code}" if done.code > 0 else f"was killed by signal {-done.code}"
        return "crashed", f"The agent {how}. {_last_line(done.stderr)}".strip()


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
