"""How an MCP server is named and pointed at a session, and how its tool calls are noted. It imports no SDK."""

import json
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cowscore_django.errors import BadRequest

ADDRESS = "${COWSCORE_BASE_URL}"
NEEDS_EXTRA = "needs the mcp extra: pip install 'mcp>=2'"
NOT_STARTED = "The MCP server did not start"
USERS_PATH = "COWSCORE_PYTHONPATH"  # what PYTHONPATH was before the agent's process was given ours
_LONGEST_ERROR = 1000


def is_url(server: str) -> bool:
    return server.startswith(("http://", "https://", ADDRESS))


def command_of(server: str) -> list[str]:
    try:
        return shlex.split(server)
    except ValueError as error:
        raise BadRequest(f"The MCP server's command cannot be read: {error}.") from error


def pointed(texts: Iterable[str], address: str) -> list[str]:
    return [text.replace(ADDRESS, address) for text in texts]


def environment(own: Mapping[str, str], given: Mapping[str, str], address: str) -> dict[str, str]:
    return {**own, "COWSCORE_BASE_URL": address, **dict(zip(given, pointed(given.values(), address), strict=True))}


def unpointed_warning(command: Sequence[str], given: Mapping[str, str]) -> str:
    """A server that keeps its usual address, with a key of its own, writes to the real data."""
    if any(ADDRESS in text for text in (*command, *given.values())):
        return ""
    return (
        f"Neither the MCP server's command nor --mcp-env has {ADDRESS}. Unless the server reads that variable itself, "
        "its requests go round the session. In a shell, put it in single quotes."
    )


def own_environment() -> dict[str, str]:
    """Of an agent's process, less what is meant for the agent alone. The server may have a Python of its own."""
    ours = ("COWSCORE_TRANSCRIPT", "COWSCORE_CALL", "PYTHONPATH", USERS_PATH)
    env = {name: value for name, value in os.environ.items() if name not in ours}
    return env | ({"PYTHONPATH": path} if (path := os.environ.get(USERS_PATH)) else {})


def call_label(number: int, tool: str) -> str:
    """The `X-Operation-Id` of every request that the call makes."""
    return f"call {number}: {''.join(sign if ' ' < sign <= '~' else '_' for sign in tool)}"[:200]


def call_step(label: str, tool: str, arguments: Any, error: str | None) -> dict[str, Any]:
    step = {"kind": "tool", "label": label, "tool": tool, "arguments": json.dumps(arguments, ensure_ascii=False)}
    return step | ({"status": "ok"} if error is None else {"status": "error", "text": error[:_LONGEST_ERROR]})


def error_of(result: Mapping[str, Any]) -> str | None:
    """Some servers, such as Plane's, report a failure in words alone."""
    text = text_of(result)
    return text if result.get("isError") or text.startswith("Error: ") else None


def text_of(result: Mapping[str, Any]) -> str:
    """A tool's result, from its JSON."""
    parts = [
        part.get("text") or part.get("resource", {}).get("text") or f"[{part.get('type')}]"
        for part in result.get("content") or ()
    ]
    return "\n".join(parts) or json.dumps(result.get("structuredContent") or {}, ensure_ascii=False)
