"""Search an OpenAPI schema, for the model agent's `discover` tool."""

import re
from collections import Counter
from math import log
from typing import Any

_METHODS = ("get", "post", "put", "patch", "delete")
_SYNONYMS = {
    "get": "get list read retrieve search find",
    "post": "post create add new",
    "put": "put replace update",
    "patch": "patch update edit change set",
    "delete": "delete remove",
}
_VERBS = set(" ".join(_SYNONYMS.values()).split())
_STOP_WORDS = {"a", "an", "the", "of", "to", "for", "in", "on", "by", "and", "or", "with", "how", "api", "all"}
_OMITTED_KEYS = {"example", "examples", "security", "title", "responses", "operationId", "tags"}
_MAX_DEPTH = 12
RESULTS = 5


class EndpointIndex:
    def __init__(self, schema: dict[str, Any]) -> None:
        self._schema = schema
        self._entries: list[tuple[dict[str, Any], Counter[str]]] = []
        for path, item in schema["paths"].items():
            for method in _METHODS:
                if isinstance(item, dict) and isinstance(operation := item.get(method), dict):
                    self._add(method, path, operation, item)
        self._endpoint_counts = Counter(word for _, words in self._entries for word in words)

    def _add(self, method: str, path: str, operation: dict[str, Any], item: dict[str, Any]) -> None:
        shared = item.get("parameters") or []
        detail = self._inline({**operation, "parameters": [*shared, *(operation.get("parameters") or [])]})
        if isinstance(body := detail.get("requestBody"), dict) and "application/json" in (body.get("content") or {}):
            detail["requestBody"] = body["content"]["application/json"]  # the other content types have the same fields
        names = " ".join(str(operation.get(key, "")) for key in ("operationId", "summary", "tags"))
        words = Counter(dict.fromkeys(_words(" ".join(_searchable_text(detail))), 1))
        words.update(dict.fromkeys(_words(f"{path} {names} {_SYNONYMS[method]}"), 3))
        servers = detail.pop("servers", None) or item.get("servers") or self._schema.get("servers")
        full = (_prefix(servers) or str(self._schema.get("basePath", ""))).rstrip("/") + path
        self._entries.append(({"method": method.upper(), "path": full, **detail}, words))

    def search(self, query: str) -> list[dict[str, Any]]:
        """
        The few endpoints that match best, with rare words weighing most. A verb alone is no match: "create ticket"
        finds nothing unless some endpoint mentions tickets.
        """
        asked = _words(query)
        subjects = asked - _VERBS or asked

        def rank(entry: tuple[dict[str, Any], Counter[str]]) -> tuple[float, float, int]:
            endpoint, words = entry
            # A large API has many endpoints that mention devices, and one whose last folder is just "devices".
            folders = [part for part in endpoint["path"].split("/") if part and "{" not in part]
            last = _words(folders[-1]) if folders else set()
            has_verb = not asked.isdisjoint(_SYNONYMS[endpoint["method"].lower()].split())
            is_named = bool(last) and last <= subjects
            fit = sum(
                words[word] * log(1 + len(self._entries) / self._endpoint_counts[word]) for word in asked if words[word]
            )
            return -(is_named * (len(last) + has_verb / 2)), -fit, len(endpoint["path"])

        found = [entry for entry in self._entries if not subjects.isdisjoint(entry[1])]
        return [endpoint for endpoint, _ in sorted(found, key=rank)[:RESULTS]]

    def _inline(self, node: Any, trail: tuple[str, ...] = (), depth: int = 0, names: bool = False) -> Any:
        """
        Copy a part of the schema, with local `$ref`s resolved and the keys in _OMITTED_KEYS left out.

        `trail` holds the references being resolved, to stop at a cycle. `names` is true directly under `properties`,
        where the keys are the host's field names: a field called "title" must be kept.
        """
        if depth > _MAX_DEPTH:
            return "…"
        if isinstance(node, list):
            return [self._inline(item, trail, depth + 1) for item in node]
        if not isinstance(node, dict):
            return node
        if isinstance(reference := node.get("$ref"), str):
            if reference in trail or not reference.startswith("#/"):
                return {"$ref": reference}
            found: Any = self._schema
            for part in reference[2:].split("/"):
                found = found.get(part.replace("~1", "/").replace("~0", "~"), {}) if isinstance(found, dict) else {}
            return self._inline(found, (*trail, reference), depth)
        return {
            key: self._inline(value, trail, depth + 1, key == "properties" and not names)
            for key, value in node.items()
            if names or key not in _OMITTED_KEYS
        }


def _prefix(servers: Any) -> str:
    """The path of the first of OpenAPI 3's `servers`."""
    server = servers[0] if isinstance(servers, list) and servers and isinstance(servers[0], dict) else {}
    variables = server.get("variables") or {}
    url = re.sub(r"\{(\w+)\}", lambda m: str(variables.get(m[1], {}).get("default", "")), str(server.get("url", "")))
    return f"/{path}" if (path := re.sub(r"^(\w*:)?//[^/]*", "", url).strip("./")) else ""


def _searchable_text(node: Any) -> list[str]:
    if isinstance(node, list):
        return [text for item in node for text in _searchable_text(item)]
    if not isinstance(node, dict):
        return []
    own = [value for key in ("name", "description") if isinstance(value := node.get(key), str)]
    fields = list(node["properties"]) if isinstance(node.get("properties"), dict) else []
    return own + fields + _searchable_text(list(node.values()))


def _words(text: str) -> set[str]:
    """Split text into search terms, in lower case and in the singular: "listWorkItems" gives list, work and item."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return {re.sub(r"(?<=...)(?<!s)s$", "", re.sub(r"ies$", "y", word)) for word in words} - _STOP_WORDS
