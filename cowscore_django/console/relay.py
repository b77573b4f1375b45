"""
Pass MCP messages between a client on stdio and the wrapped server.

Everything passes as it is, so resources, prompts and sampling keep working. Tool calls go one at a time, so that each
request to the host can be tied to one, and the list of tools gains one for finishing.
"""

import os
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import anyio
from anyio import to_thread
from anyio.abc import TaskGroup
from mcp import StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from cowscore_django.errors import CowscoreError
from cowscore_django.runs.agents import mcp_servers

FINISH = {
    "name": "cowscore_finish",
    "description": (
        "Call this once the work is done. Your changes so far are kept apart from the real data; this hands them to a "
        "person for review. Later calls start afresh, and do not see them until they are approved."
    ),
    "inputSchema": {"type": "object", "properties": {"answer": {"type": "string", "description": "What you did."}}},
}


class Work(Protocol):
    def begin_call(self, tool: str) -> None: ...
    def end_call(self, tool: str, arguments: Any, error: str | None) -> None: ...
    def finish(self, answer: str | None) -> str: ...
    def close(self) -> None: ...


def run(command: Sequence[str], env: Mapping[str, str], work: Work) -> int | None:
    """Until either side ends."""
    relay = _Relay(work)
    anyio.run(relay.run, StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(env)))
    if relay.problem:
        raise CowscoreError(relay.problem)
    return None


class _Relay:
    def __init__(self, work: Work) -> None:
        self._work, self.problem = work, ""
        self._listings: set[Any] = set()
        self._replies: dict[Any, anyio.Event] = {}
        self._error: str | None = None
        self._cancelled: set[Any] = set()

    async def run(self, server: StdioServerParameters) -> None:
        self._turn = anyio.Lock()
        try:
            async with (
                stdio_client(server) as (from_server, self._server),
                stdio_server() as (from_client, self._client),
            ):
                async with anyio.create_task_group() as group:
                    group.start_soon(self._from_server, from_server)
                    group.start_soon(self._on_signal)
                    await self._from_client(from_client, group)
                    group.cancel_scope.cancel()
                await to_thread.run_sync(self._work.close)  # first, since a client may not wait for the server to end
                await self._client.aclose()
        except OSError as error:
            self.problem = f"The MCP server could not be started: {error}"

    async def _on_signal(self) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async for _ in signals:
                await self._leave(0)

    async def _leave(self, status: int) -> None:
        """The SDK reads stdin on a thread that nothing can interrupt. The server ends when its own stdin closes."""
        await to_thread.run_sync(self._work.close)
        sys.stderr.flush()
        os._exit(status)

    async def _from_client(self, stream: Any, group: TaskGroup) -> None:
        async for each in stream:
            if isinstance(each, Exception):
                continue
            method, params = getattr(each.message, "method", ""), getattr(each.message, "params", None) or {}
            if method == "tools/call" and isinstance(each.message, types.JSONRPCRequest):
                group.start_soon(self._call, each, str(params.get("name")), params.get("arguments") or {})
                continue
            if method == "tools/list" and isinstance(each.message, types.JSONRPCRequest):
                self._listings.add(each.message.id)
            elif method == "notifications/cancelled":  # no reply will come
                self._cancelled.add(params.get("requestId"))
                self._answered(params.get("requestId"), "The client cancelled it.")
            await self._server.send(each)

    async def _from_server(self, stream: Any) -> None:
        async for each in stream:
            if isinstance(each, Exception):
                continue
            message = each.message
            if isinstance(message, types.JSONRPCError):
                self._answered(message.id, message.error.message)
            elif isinstance(message, types.JSONRPCResponse):
                result = message.result
                self._answered(message.id, mcp_servers.error_of(result))
                if message.id in self._listings and not result.get("nextCursor"):
                    result["tools"] = [*result.get("tools", ()), FINISH]
                self._listings.discard(message.id)
            await self._client.send(each)
        print("cowscore: The MCP server has ended.", file=sys.stderr)
        await self._leave(1)

    def _answered(self, id: Any, error: str | None) -> None:
        if id in self._replies:
            self._error = error
            self._replies.pop(id).set()

    async def _call(self, request: Any, tool: str, arguments: Any) -> None:
        id = request.message.id
        async with self._turn:
            if id in self._cancelled:
                return
            try:
                if tool == FINISH["name"]:
                    answer = arguments.get("answer") if isinstance(arguments, dict) else None
                    return await self._reply(id, await to_thread.run_sync(self._work.finish, answer and str(answer)))
                await to_thread.run_sync(self._work.begin_call, tool)
            except CowscoreError as error:
                return await self._reply(id, str(error), failed=True)
            reply = self._replies[id] = anyio.Event()
            self._error = "The client left before it ended."
            try:
                await self._server.send(request)
                await reply.wait()
            finally:
                self._work.end_call(tool, arguments, self._error)

    async def _reply(self, id: Any, text: str, failed: bool = False) -> None:
        result = types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)
        document = result.model_dump(by_alias=True, exclude_none=True, mode="json")
        await self._client.send(SessionMessage(types.JSONRPCResponse(jsonrpc="2.0", id=id, result=document)))
