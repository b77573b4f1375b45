"""
`python -m evalsite.mcp_server URL`: an MCP server on stdio for the evalsite at that address.

`archive_issue` has a flaw to find: it calls an endpoint that does not exist.
"""

import sys
from typing import Any

import httpx
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("evalsite", log_level="WARNING")


def _send(method: str, path: str, **options: Any) -> Any:
    response = httpx.request(method, f"{sys.argv[1]}/api/{path}/", trust_env=False, verify=False, **options)
    if response.is_error:
        raise ToolError(f"{response.status_code}: {response.text[:300]}")
    return response.json()


def _find(key: str) -> Any:
    project, _, number = key.partition("-")
    if not number.isdecimal():
        raise ToolError("An issue's key looks like WEB-7.")
    if not (found := _send("GET", "issues", params={"project_key": project, "number": number})["results"]):
        raise ToolError(f"There is no issue {key}.")
    return found[0]


@server.tool()
def get_issue(key: str) -> str:
    """Read an issue, by a key such as WEB-7."""
    issue = _find(key)
    state = _send("GET", f"states/{issue['state']}")["name"]
    return f"{issue['key']}: {issue['title']}. State: {state}. Priority: {issue['priority']}."


@server.tool()
def set_priority(key: str, priority: str) -> str:
    """Set an issue's priority to none, low, medium, high or urgent."""
    _send("PATCH", f"issues/{_find(key)['id']}", json={"priority": priority})
    return "Done."


@server.tool()
def create_issue(project_key: str, title: str) -> str:
    """Create an issue in a project, such as WEB. Returns its key."""
    if not (found := _send("GET", "projects", params={"key": project_key})["results"]):
        raise ToolError(f"There is no project {project_key}.")
    return str(_send("POST", "issues", json={"project": found[0]["id"], "title": title})["key"])


@server.tool()
def archive_issue(key: str) -> str:
    """Archive an issue."""
    _send("POST", f"issues/{_find(key)['id']}/archive")
    return "Done."


if __name__ == "__main__":
    server.run()
