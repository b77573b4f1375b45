"""`cowscore mcp`: its options, and the session in which the wrapped server works."""

import sys
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from cowscore_django.console.sites import connect
from cowscore_django.errors import BadRequest, CowscoreError, TaskError
from cowscore_django.output import Output, UsageError
from cowscore_django.runs import options as shared
from cowscore_django.runs.agents import mcp_servers
from cowscore_django.runs.agents.definitions import pairs
from cowscore_django.runs.agents.environment import agent_environment, masker_for

if TYPE_CHECKING:
    from cowscore_django.client import Client
    from cowscore_django.runs.proxy.server import TrialProxy

SUMMARY = "Wrap an MCP server, so that any MCP client works in a session, and its work waits for review."
_TIMEOUT = 600


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--base-url", metavar="URL", help="where the server's requests go (default: --url)")
    add("--header", action="append", default=[], metavar="'NAME: VALUE'", help="added to them; may read $NAME")
    shared.add_mcp_env(add)
    add("--agent", metavar="LABEL", default="mcp", help="who works, for the reviewer and `report` (default: mcp)")
    add("--task", metavar="SLUG", help="the task to score the session against")
    add("--prompt", metavar="TEXT", default="", help="what the agent was asked, for the reviewer")
    add("--requested-by", metavar="NAME", default="", help="who asked, for the reviewer")
    add("command", nargs="+", metavar="COMMAND", help="the MCP server's command, after --")


def handle(options: Namespace, out: Output) -> int | None:
    """Stdout belongs to the protocol, so whatever is meant for people goes to stderr."""
    from cowscore_django.runs.proxy.server import TrialProxy

    if not find_spec("mcp"):
        raise UsageError(f"mcp {mcp_servers.NEEDS_EXTRA}")
    from cowscore_django.console import relay

    try:
        given = pairs("--mcp-env", options.mcp_env)
    except BadRequest as error:
        raise UsageError(str(error)) from error
    client, target = connect(options, options.header)
    if warning := mcp_servers.unpointed_warning(options.command, given):
        out.warn(warning)
    with client.verified(target):
        pass
    session = WorkSession(client, options, out)
    with TrialProxy(target, session.open(), _TIMEOUT, label=lambda: session.label) as session.proxy:
        address = session.proxy.url
        env = mcp_servers.environment(agent_environment(target), given, address)
        try:
            return relay.run(mcp_servers.pointed(options.command, address), env, session)
        finally:
            session.close()


class WorkSession:
    """One session at a time. After `finish`, the next tool call opens another."""

    proxy: "TrialProxy"

    def __init__(self, client: "Client", options: Namespace, out: Output) -> None:
        self._client, self._options, self._out = client, options, out
        self._id: str | None = None
        self._steps: list[dict[str, Any]] = []
        self.label = ""

    def open(self) -> str:
        options = self._options
        for_reviewer = {"prompt": options.prompt, "requested_by": options.requested_by}
        opened = self._client.open_session(options.task, agent=options.agent, **for_reviewer)
        if opened["status"] != "open":
            raise TaskError(opened["reason"])
        self._id, self._steps = opened["id"], []
        self._out.warn(f"Working in session {self._id}." + f" Its task: {opened['prompt']}" * bool(options.task))
        return str(self._id)

    def begin_call(self, tool: str) -> None:
        if self._id is None:
            self.proxy.join(self.open())
        self.label = mcp_servers.call_label(len(self._steps) + 1, tool)

    def end_call(self, tool: str, arguments: Any, error: str | None) -> None:
        self._steps.append(mcp_servers.call_step(self.label, tool, arguments, error))
        self.label = ""

    def finish(self, answer: str | None) -> str:
        """What to tell the agent."""
        from cowscore_django.runs.agents.transcripts import clean_steps, within_a_body

        if self._id is None:
            return "Nothing has been done since the last time."
        steps = within_a_body(clean_steps(self._steps, masker_for(self._client.target)))
        done, self._id = self._client.finish_session(self._id, answer, transcript=steps), None
        if done["status"] == "promoted":
            return f"Session {done['id']} was promoted, so its work is in the real data."
        said = f"Session {done['id']} is {done['status']}. {done['reason'] or ''}".strip()
        return f"{said} Its changes reach the real data only once a person approves them in the review queue."

    def close(self) -> None:
        try:
            if self._id and not (self._steps or self._options.task):
                self._client.discard_session(self._id)
            elif self._id:
                print(self.finish(None), file=sys.stderr)
        except CowscoreError as error:
            self._out.warn(f"Session {self._id} could not be finished: {error}")
