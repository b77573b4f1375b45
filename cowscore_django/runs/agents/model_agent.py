"""
The built-in agent: a model with two tools. It runs in a process of its own, and writes each step to the transcript:

    {"kind": "usage", "input_tokens", "output_tokens"}     {"kind": "search", "query", "results": ["GET /path/"]}
    {"kind": "message" or "refusal" or "note", "text"}     {"kind": "request", "label", "method", "path", "status"}
    {"kind": "bad_call", "tool", "arguments", "text"}
"""

import json
import re
from collections.abc import Callable
from typing import Any

import httpx
import openai

from cowscore_django.runs.agents.schema_search import EndpointIndex

SYSTEM_PROMPT = (
    "You do a task in a web application, through its HTTP API. Use `discover` to find endpoints and their fields, and "
    "`execute` to call them; you are signed in already. Change only what the task asks for, and check that each change "
    "took effect. When you have finished, reply with a short answer and call no tool."
)
RETRIES = 6
_RESULT_CHARACTERS = 16_000
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


def _tool(name: str, description: str, required: list[str], **properties: Any) -> Any:
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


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


class ProviderFault(Exception):
    """The model's provider failed. The trial is then an error, and does not count against the model."""


class _BadCall(Exception):
    """The model made an invalid tool call. The message is sent back to it."""


class ModelAgent:
    def __init__(self, options: dict[str, Any], base_url: str, note: Callable[[dict[str, Any]], None]) -> None:
        self._options = options
        self._base_url = base_url
        self._note = note
        self._index = EndpointIndex(options["schema"])
        self._host = httpx.Client(base_url=base_url, trust_env=False, timeout=None)
        self._calls = 0

    def solve(self, prompt: str, api_key: str) -> str:
        client = openai.OpenAI(api_key=api_key, base_url=self._options["model_url"] or None, max_retries=RETRIES)
        messages: list[Any] = [
            {"role": "system", "content": self._options["system_prompt"] or SYSTEM_PROMPT},
            {"role": "user", "content": prompt},
        ]
        while True:
            reply = self._ask(client, messages)
            if not reply.tool_calls:
                return str(reply.content or reply.refusal or "")
            calls = [
                _tool_call_for_history(call, f"call_{self._calls + place}")
                for place, call in enumerate(reply.tool_calls)
            ]
            messages.append({"role": "assistant", "content": reply.content, "tool_calls": calls})
            for call in calls:
                if self._calls >= self._options["max_calls"]:
                    self._note({"kind": "note", "text": f"Stopped at the limit of {self._calls} tool calls."})
                    return ""
                self._calls += 1
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": self._call(call["function"])})

    def _ask(self, client: openai.OpenAI, messages: list[Any]) -> Any:
        try:
            completion = client.chat.completions.create(model=self._options["model"], messages=messages, tools=TOOLS)
        except (openai.APIError, json.JSONDecodeError) as error:
            if getattr(error, "code", None) == "context_length_exceeded":
                raise  # the agent's own failure, so the trial counts as crashed
            raise ProviderFault(f"The model could not be asked: {error}") from error
        if not getattr(completion, "choices", None) or completion.choices[0].message is None:
            raise ProviderFault("The model's address answered, but not with a chat completion.")
        if usage := completion.usage:
            self._note({"kind": "usage", "input_tokens": usage.prompt_tokens, "output_tokens": usage.completion_tokens})
        choice = completion.choices[0]
        if choice.message.content:
            self._note({"kind": "message", "text": choice.message.content})
        if choice.message.refusal or choice.finish_reason == "content_filter":
            self._note(
                {"kind": "refusal", "text": choice.message.refusal or "The provider's filter stopped the reply."}
            )
        return choice.message

    def _call(self, function: dict[str, str]) -> str:
        name, text = function["name"], function["arguments"]
        try:
            tool = {"discover": self._discover, "execute": self._execute}.get(name)
            if tool is None:
                raise _BadCall("There is no such tool. Use discover or execute.")
            if not isinstance(arguments := json.loads(text), dict):
                raise _BadCall("The arguments must be a JSON object.")
            result = tool(arguments)
        except (_BadCall, ValueError, httpx.InvalidURL) as error:
            problem = f"The arguments are not JSON: {error}" if isinstance(error, json.JSONDecodeError) else str(error)
            self._note({"kind": "bad_call", "tool": name, "arguments": text, "text": problem})
            # Some servers refuse a history that holds arguments which they cannot parse.
            function["arguments"] = "{}"
            return f"Error: {problem}"
        cut = len(result) - _RESULT_CHARACTERS
        return result if cut <= 0 else f"{result[:_RESULT_CHARACTERS]}\n[{cut} more characters: ask for less]"

    def _discover(self, arguments: dict[str, Any]) -> str:
        if not isinstance(query := arguments.get("query"), str):
            raise _BadCall("`query` must be text.")
        found = self._index.search(query)
        self._note({"kind": "search", "query": query, "results": [f"{e['method']} {e['path']}" for e in found]})
        return "\n".join(json.dumps(e, separators=(",", ":")) for e in found) or "No endpoint matches. Try other words."

    def _execute(self, arguments: dict[str, Any]) -> str:
        method, path = str(arguments.get("method")).upper(), arguments.get("path")
        query, body = arguments.get("query") or {}, arguments.get("body")
        if method not in _METHODS:
            raise _BadCall(f"`method` must be one of {', '.join(_METHODS)}.")
        if not isinstance(path, str) or not re.match(r"/(?!/)", path := path.removeprefix(self._base_url)):
            raise _BadCall("`path` must begin with one /, and name no host.")
        if not isinstance(query, dict):
            raise _BadCall("`query` must be an object.")
        if isinstance(body, str):  # models often send the body as a string of JSON
            body = json.loads(body) if body else None
        label = f"call {self._calls}"
        url = httpx.URL(path).copy_merge_params(query) if query else httpx.URL(path)
        headers = {"X-Operation-Id": label, "Accept": "application/json"}
        response = self._host.request(method, url, json=body, headers=headers)
        self._note({"kind": "request", "label": label, "method": method, "path": path, "status": response.status_code})
        moved = f"\nLocation: {response.headers['Location']}" if "Location" in response.headers else ""
        return f"{response.status_code}{moved}\n{response.text}"


def _tool_call_for_history(call: Any, spare_id: str) -> dict[str, Any]:
    """
    The tool call in the form that the next request must repeat. Some OpenAI-compatible servers leave out the id or the
    arguments, which are filled in here; others add keys of their own, which are kept.
    """
    raw = call.to_dict(warnings=False)
    function = raw.get("function") or {}
    arguments = function.get("arguments")
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    parts = {"name": str(function.get("name") or "unnamed"), "arguments": text}
    return {**raw, "id": raw.get("id") or spare_id, "type": "function", "function": parts}
