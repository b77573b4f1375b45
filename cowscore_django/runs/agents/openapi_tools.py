"""The model agent's two tools for a host with an OpenAPI schema."""

import json
import re
from typing import Any

import httpx

from cowscore_django.runs.agents.schema_search import EndpointIndex
from cowscore_django.runs.agents.tools import BadCall, Note, Tools, definition

SYSTEM_PROMPT = (
    "You do a task in a web application, through its HTTP API. Use `discover` to find endpoints and their fields, and "
    "`execute` to call them; you are signed in already. Change only what the task asks for, and check that each change "
    "took effect. When you have finished, reply with a short answer and call no tool."
)
_NOTHING_FOUND = (
    "No endpoint matches. This searches the documentation, not the data: try a kind of thing and what to do with it."
)
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


def _tool(name: str, description: str, required: list[str], **properties: Any) -> Any:
    return definition(name, description, {"type": "object", "properties": properties, "required": required})


TOOLS = [
    _tool("discover", "Search the API's documentation by keywords.", ["query"], query={"type": "string"}),
    _tool(
        "execute",
        "Send one HTTP request to the API.",
        ["method", "path"],
        method={"type": "string", "enum": _METHODS},
        path={"type": "string", "description": "Begins with /, and has its parameters filled in."},
        query={"type": "object", "description": "Query-string parameters."},
        body={"type": "object", "description": "The JSON body."},
    ),
]


class OpenApiTools(Tools):
    def __init__(self, schema: dict[str, Any], base_url: str, note: Note) -> None:
        self.definitions, self.system_prompt = TOOLS, SYSTEM_PROMPT
        self._base_url, self._note, self._index = base_url, note, EndpointIndex(schema)
        self._host = httpx.Client(base_url=base_url, trust_env=False, timeout=None)

    def call(self, name: str, arguments: dict[str, Any], number: int) -> str:
        try:
            return self._discover(arguments) if name == "discover" else self.execute(arguments, f"call {number}")
        except httpx.InvalidURL as error:
            raise BadCall(str(error)) from error

    def _discover(self, arguments: dict[str, Any]) -> str:
        if not isinstance(query := arguments.get("query"), str):
            raise BadCall("`query` must be text.")
        found = self._index.search(query)
        self._note({"kind": "search", "query": query, "results": [f"{e['method']} {e['path']}" for e in found]})
        return "\n".join(json.dumps(e, separators=(",", ":")) for e in found) or _NOTHING_FOUND

    def execute(self, arguments: dict[str, Any], label: str) -> str:
        method, path = str(arguments.get("method")).upper(), arguments.get("path")
        query, body = arguments.get("query") or {}, arguments.get("body")
        if method not in _METHODS:
            raise BadCall(f"`method` must be one of {', '.join(_METHODS)}.")
        if not isinstance(path, str) or not re.match(r"/(?!/)", path := path.removeprefix(self._base_url)):
            raise BadCall("`path` must begin with one /, and name no host.")
        if not isinstance(query, dict):
            raise BadCall("`query` must be an object.")
        if isinstance(body, str):  # models often send the body as a string of JSON
            body = json.loads(body) if body else None
        url = httpx.URL(path).copy_merge_params(query) if query else httpx.URL(path)
        headers = {"X-Operation-Id": label, "Accept": "application/json"}
        response = self._host.request(method, url, json=body, headers=headers)
        self._note({"kind": "request", "label": label, "method": method, "path": path, "status": response.status_code})
        moved = f"\nLocation: {response.headers['Location']}" if "Location" in response.headers else ""
        return f"{response.status_code}{moved}\n{response.text}"
