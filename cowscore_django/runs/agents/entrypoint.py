"""
The program that runs a Python callable or the model agent, so that the launcher can treat both as commands. It must not
import Django, because the agent's environment has no settings.
"""

import asyncio
import inspect
import json
import os
import pkgutil
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

PROVIDER_FAULT = 75  # the exit status when the model's provider fails (EX_TEMPFAIL)
MODEL_FAILURE = 76  # and when the model cannot go on


def call(function: Callable[..., Any], prompt: str, base_url: str) -> str:
    answer = function(prompt, base_url)
    if inspect.iscoroutine(answer):
        answer = asyncio.run(answer)
    return "" if answer is None else str(answer)


def _write_step(step: dict[str, Any]) -> None:
    with open(os.environ["COWSCORE_TRANSCRIPT"], "a") as transcript:
        transcript.write(json.dumps(step) + "\n")


def _ask_model(options: dict[str, Any], prompt: str, base_url: str) -> str:
    from cowscore_django.runs.agents.model_agent import ModelAgent
    from cowscore_django.runs.agents.tools import ModelFailure, ProviderFault

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # an MCP server has a process group of its own to be ended
    try:
        # A local server needs no key, but the client insists on one.
        return ModelAgent(options, base_url, _write_step).solve(prompt, os.environ.get("OPENAI_API_KEY") or "none")
    except (ProviderFault, ModelFailure) as fault:
        print(" ".join(str(fault).split()), file=sys.stderr)
        raise SystemExit(PROVIDER_FAULT if isinstance(fault, ProviderFault) else MODEL_FAILURE) from None


def main(kind: str, argument: str) -> None:
    """`kind` is `callable` or `model` to run an agent, or `check` to test that a callable can be imported."""
    # Stdout must carry only the return value, so whatever the agent prints is redirected to stderr.
    with open(os.dup(1), "w", encoding="utf-8", errors="replace") as answer:
        os.dup2(2, 1)
        if kind == "check":
            inspect.signature(pkgutil.resolve_name(argument)).bind("prompt", "base_url")
            return
        prompt, base_url = sys.stdin.buffer.read().decode(), os.environ["COWSCORE_BASE_URL"]
        if kind == "model":
            answer.write(_ask_model(json.loads(Path(argument).read_text()), prompt, base_url))
        else:
            answer.write(call(pkgutil.resolve_name(argument), prompt, base_url))


if __name__ == "__main__":
    main(*sys.argv[1:])
