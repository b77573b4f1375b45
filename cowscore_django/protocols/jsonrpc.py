"""JSON-RPC over HTTP, and MCP, which is JSON-RPC whose `tools/call` names a tool."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from cowscore_django.protocols.bodies import decoded, objects, salvaged
from cowscore_django.protocols.calls import Call, CallExchange
from cowscore_django.protocols.exchange import is_empty_list
from cowscore_django.protocols.messages import Errors, RecordedRequest, leaves

# MCP's own methods, and JSON-RPC's introspection. None of them changes the host's data.
_PLUMBING = re.compile(
    r"initialize|ping|(notifications|resources|prompts|completion|logging|server)/.+|tools/list|rpc\.discover"
    r"|system\.(listMethods|method\w+|describe)"
)
_READS = re.compile(r"get|list|search|find|read|fetch|query|show|count|describe|retrieve|lookup|view|preview|validate")
_WRITES = re.compile(
    r"create|add|insert|new|update|edit|set|change|patch|put|save|write|delete|remove|destroy|clear|move|rename|close"
    r"|reopen|(un)?(assign|archive|publish|link)|cancel|approve|reject|submit|send|upload|import|merge|mark|restore"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UNKNOWN = re.compile(r"(method|tool)\b.{0,80}not found|unknown (method|tool)|no such (method|tool)", re.IGNORECASE)


class JsonRpcExchange(CallExchange):
    """The protocol does not say whether a call reads, so its name is the clue. The scorer also sees what it wrote."""

    @classmethod
    def recognises(cls, request: RecordedRequest) -> bool:
        messages = objects(salvaged(request.body)) if request.method == "POST" else []
        return bool(messages) and all(map(_is_message, messages))

    @cached_property
    def _messages(self) -> list[dict[str, Any]]:
        return objects(salvaged(self.request.body))

    @cached_property
    def calls(self) -> list[Call]:
        return [_call(message) for message in self._messages]

    @property
    def is_safe(self) -> bool:
        return all(_PLUMBING.fullmatch(str(message.get("method"))) for message in self._messages)

    @property
    def is_read(self) -> bool:
        return all(_PLUMBING.fullmatch(call.name) or _reads(call.name) for call in self.calls)

    @property
    def is_write(self) -> bool:
        return any(_reads(call.name) is False for call in self.calls)

    def find_errors(self) -> Errors:
        return Errors.of(error for answer in self.response.documents for error in _errors(answer))

    @property
    def unknown_call(self) -> bool:
        return any(_UNKNOWN.search(message) for message in self.errors.messages)

    @property
    def result(self) -> Any:
        results = [_content(answer["result"]) for answer in self.response.documents if "result" in answer]
        return results[0] if len(results) == 1 else results or None

    @property
    def found_nothing(self) -> bool:
        return not self.is_safe and is_empty_list(self.result)


def _is_message(message: dict[str, Any]) -> bool:
    """Version 1 has no marker, so it must have exactly its three keys."""
    return "jsonrpc" in message or (message.keys() == {"method", "params", "id"} and isinstance(message["method"], str))


def _call(message: dict[str, Any]) -> Call:
    method, params = str(message.get("method") or "JSON-RPC"), message.get("params")
    if method == "tools/call" and isinstance(params, dict) and params.get("name"):
        return Call(str(params["name"]), params.get("arguments"))
    return Call(method, params)


def _reads(name: str) -> bool | None:
    """True for `issues.list` and `get_close_reasons`, False for `search.save`, and None for `issue_stats`."""
    words = [word.lower() for word in _WORD.findall(name.rpartition(".")[2])]
    if words and _READS.fullmatch(words[0]) and not _WRITES.fullmatch(words[-1]):
        return True
    if any(map(_WRITES.fullmatch, words)):
        return False
    return True if words and _READS.fullmatch(words[-1]) else None


def _errors(answer: dict[str, Any]) -> Iterator[tuple[str, str]]:
    error, result = answer.get("error"), answer.get("result")
    if isinstance(error, dict):
        yield "", str(error.get("message") or f"Error {error.get('code')}")
        details = error.get("data")
        if isinstance(details, str):
            yield "", details
        elif isinstance(details, dict):  # a form's or a serializer's errors, by field
            by_field = {name: texts for name, texts in details.items() if isinstance(texts, list)}
            yield from ((name, text) for name, text in leaves(by_field) if isinstance(text, str))
    elif error:
        yield "", str(error)
    elif isinstance(result, dict) and result.get("isError") is True:
        yield "", " ".join(_texts(result)) or "The tool reported an error."


def _texts(result: dict[str, Any]) -> list[str]:
    return [str(part["text"]) for part in objects(result.get("content")) if "text" in part]


def _content(result: Any) -> Any:
    """An MCP tool wraps its answer, often as JSON inside text."""
    if not (isinstance(result, dict) and isinstance(result.get("content"), list)):
        return result
    parts = [decoded(text) for text in _texts(result)]
    return result.get("structuredContent") or (parts[0] if len(parts) == 1 else parts)
