"""GraphQL over HTTP: GET, POST, batches and multipart uploads."""

import re
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

from cowscore_django.protocols import graphql_syntax
from cowscore_django.protocols.bodies import decoded, objects, salvaged
from cowscore_django.protocols.calls import Call, CallExchange
from cowscore_django.protocols.exchange import is_empty_list
from cowscore_django.protocols.graphql_syntax import Field, Operation
from cowscore_django.protocols.messages import Errors, RecordedRequest, leaves

_ENVELOPE = {"query", "variables", "operationName", "extensions", "id", "documentId", "csrfmiddlewaretoken"}
_DOCUMENT = re.compile(r"(\s|#[^\n]*\n)*(\{\s*[A-Za-z_.#]|(query|mutation|subscription|fragment)\b[^{]*\{)")
_ADDRESS = re.compile(r"/graphql/?$", re.IGNORECASE)
_ERROR_LIST = re.compile(r"errors?|\w+(Errors|_errors)")
_ERROR_TYPE = re.compile(r"\w*Errors?|OperationInfo")
_UNKNOWN = re.compile(r"Cannot query field .* on type .\w*(Query|Mutation)")


class GraphQLExchange(CallExchange):
    @classmethod
    def recognises(cls, request: RecordedRequest) -> bool:
        envelopes = _envelopes(request)
        if envelopes and _ADDRESS.search(request.path):
            return all(not each.keys().isdisjoint(("query", "extensions", "documentId")) for each in envelopes)
        # Elsewhere, {"name": "Mine", "query": "{ issues { id } }"} saves a query, and does not run it.
        return bool(envelopes) and all(
            each.keys() <= _ENVELOPE and _DOCUMENT.match(str(each.get("query"))) for each in envelopes
        )

    @cached_property
    def _operations(self) -> list[Operation]:
        return [_operation(envelope) for envelope in _envelopes(self.request)]

    @cached_property
    def calls(self) -> list[Call]:
        return [
            Call(f"{operation.kind or 'graphql'} {field.name}".strip(), dict(field.arguments))
            for operation in self._operations
            for field in [each for each in operation.fields if each.name != "__typename"] or [Field("", "", {})]
        ]

    @property
    def is_read(self) -> bool:
        by_get = self.request.method == "GET"
        return all(each.kind != "mutation" and (each.kind or by_get) for each in self._operations)

    @property
    def is_write(self) -> bool:
        return any(each.kind == "mutation" for each in self._operations)

    @property
    def fingerprint(self) -> Hashable:
        """Two queries with the same arguments can ask for different fields."""
        return self.request.fingerprint

    def find_errors(self) -> Errors:
        answers = self.response.documents
        found = [error for answer in answers for error in _described(answer.get("errors"))]
        for operation, answer in zip(self._operations, answers, strict=False):
            # What a query selects is data, even if it is called "errors".
            if operation.kind in ("mutation", "") and isinstance(data := answer.get("data"), dict):
                aliases = {field.key: field.aliases for field in operation.fields}
                for key, payload in data.items():
                    for each in objects(payload):
                        found += _payload_errors({aliases.get(key, {}).get(k, k): v for k, v in each.items()})
        return Errors.of(found)

    @property
    def unknown_call(self) -> bool:
        return any(_UNKNOWN.search(message) for message in self.errors.messages)

    @property
    def result(self) -> Any:
        results = [data for answer in self.response.documents if isinstance(data := answer.get("data"), dict)]
        values = [value for data in results for value in data.values()]
        return values[0] if len(values) == 1 else values or None

    @property
    def found_nothing(self) -> bool:
        return self.is_read and is_empty_list(self.result)


def _envelopes(request: RecordedRequest) -> list[dict[str, Any]]:
    """Each has the `query`, and perhaps `variables` and `operationName`."""
    if request.method not in ("GET", "POST"):
        return []
    if request.content_type == "application/graphql":
        return [{**request.parameters, "query": request.body}]
    body = salvaged(request.body)
    if isinstance(body, dict) and "operations" in body and "map" in body:  # an upload
        return objects(decoded(body["operations"]))
    return objects(body or request.parameters)


def _operation(envelope: dict[str, Any]) -> Operation:
    source, name, given = envelope.get("query"), envelope.get("operationName"), decoded(envelope.get("variables"))
    variables = given if isinstance(given, dict) else {}
    if isinstance(source, str):
        return graphql_syntax.read(source, name, variables)
    return Operation("", (Field(str(name or ""), "", variables),))  # only the host has a persisted query's text


def _payload_errors(payload: dict[str, Any]) -> list[tuple[str, str]]:
    """A mutation's own report of failure: a list of errors, a union's error type, or `ok: false`."""
    is_row = payload.get("id") is not None  # then `success` and `importErrors` are its columns
    lists = [key for key in payload if key in ("errors", "userErrors") or (_ERROR_LIST.fullmatch(key) and not is_row)]
    found = [error for key in lists for error in _described(payload[key])]
    for row in objects(payload.get("results")):  # a bulk mutation reports on each row
        found += _described(row.get("errors"))
    if found or is_row:
        return found
    if _ERROR_TYPE.fullmatch(str(payload.get("__typename"))):
        return list(_described(objects(payload.get("messages")) or payload))
    if payload.get("ok") is False or payload.get("success") is False:
        return [("", str(payload.get("message") or "The mutation reported no success."))]
    return []


def _described(errors: Any) -> Iterator[tuple[str, str]]:
    """Each error's field and text. The client chose what to select, so any part may be missing."""
    for error in errors if isinstance(errors, list) else [errors]:
        if isinstance(error, str) and error:
            yield "", error
        elif isinstance(error, dict) and error.keys() & {"field", "message", "messages", "code", "__typename"}:
            field = error.get("field") or ""
            said = error.get("message") or error.get("messages") or error.get("code") or error.get("__typename")
            text = " ".join(str(leaf) for _, leaf in leaves(said or "Not valid."))
            yield str(field[-1] if isinstance(field, list) else field), text
        elif isinstance(error, dict):  # by field: {"email": [{"message": "Taken.", "code": "unique"}]}
            yield from ((name, text) for name, inner in error.items() for _, text in _described(inner))
