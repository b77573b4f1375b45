"""An MCP server's tools, for the model agent."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters, types
from mcp.shared.exceptions import MCPError

from cowscore_django.runs.agents import mcp_servers
from cowscore_django.runs.agents.tools import Note, ProviderFault, Tools, definition

SYSTEM_PROMPT = (
    "You do a task in a web application, through the tools that you are given; you are signed in already. Change only "
    "what the task asks for, and check that each change took effect. When you have finished, reply with a short answer "
    "and call no tool."
)
_MOST_PAGES = 100


@contextmanager
def connect(server: str, given: dict[str, str], base_url: str, note: Note) -> Iterator["McpTools"]:
    """Start the server, or reach it at its URL."""
    where: str | StdioServerParameters
    if mcp_servers.is_url(server):
        [where] = mcp_servers.pointed([server], base_url)
    else:
        program, *arguments = mcp_servers.pointed(mcp_servers.command_of(server), base_url)
        env = mcp_servers.environment(mcp_servers.own_environment(), given, base_url)
        where = StdioServerParameters(command=program, args=arguments, env=env)
    failure = None
    # A result that breaks its own schema should still reach the model. The SDK for Python 3.10 has no such choice.
    lenient: dict[str, Any] = {"validate_tool_results": False} if hasattr(Client, "validate_tool_results") else {}
    with start_blocking_portal() as portal, ExitStack() as stack:
        try:
            client = stack.enter_context(portal.wrap_async_context_manager(Client(where, **lenient)))
            tools = McpTools(portal, client, note)
        except Exception as error:
            failure = ProviderFault(f"{mcp_servers.NOT_STARTED}, or list its tools: {_cause(error)}")
        else:
            try:
                yield tools
            except BaseException as error:  # raised outside the SDK's task groups, which would wrap it
                failure = error  # type: ignore[assignment]
    if failure:
        raise failure


def _cause(error: BaseException) -> str:
    while inner := getattr(error, "exceptions", None):
        error = inner[0]
    return str(error) or type(error).__name__


class McpTools(Tools):
    def __init__(self, portal: BlockingPortal, client: Client, note: Note) -> None:
        self._portal, self._client, self._note = portal, client, note
        self._names: dict[str, str] = {}
        self.definitions = []
        self.system_prompt = "\n\n".join(filter(None, [SYSTEM_PROMPT, client.instructions]))
        for tool in portal.call(self._list):
            name = re.sub(r"[^\w-]", "_", tool.name, flags=re.ASCII)[:60]  # as providers require
            name += f"_{len(self._names)}" * (name in self._names)
            self._names[name] = tool.name
            self.definitions.append(definition(name, tool.description or "", tool.input_schema))
        if not self.definitions:
            raise ValueError("it has none")

    async def _list(self) -> list[types.Tool]:
        tools, cursor = [], None
        for _ in range(_MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return tools

    def name_of(self, name: str) -> str:
        return self._names.get(name, name)

    def call(self, name: str, arguments: dict[str, Any], number: int) -> str:
        tool = self._names[name]
        label = mcp_servers.call_label(number, tool)
        if file := os.environ.get("COWSCORE_CALL"):  # the trial's proxy labels each request with what this holds
            Path(file).write_text(label)
        try:
            reply = self._portal.call(self._client.call_tool, tool, arguments)
            result = reply.model_dump(by_alias=True, exclude_none=True)
            text, failed = mcp_servers.text_of(result), mcp_servers.error_of(result) is not None
        except (MCPError, anyio.BrokenResourceError, anyio.ClosedResourceError, ValueError) as error:
            text, failed = _cause(error), True
        self._note(mcp_servers.call_step(label, tool, arguments, text if failed else None))
        return f"Error: {text}" if failed and not text.startswith("Error") else text
