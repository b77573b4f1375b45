"""Plain HTTP and REST: the method says whether a request reads, and the status whether it failed."""

import re
from typing import Any

from cowscore_django.protocols.exchange import Errors, Exchange
from cowscore_django.protocols.messages import RecordedRequest, leaves

READ_METHODS = ("GET", "HEAD", "OPTIONS")
_KEY_IN_PATH = re.compile(r"(?<=/)(\d+|[0-9a-f-]{32,36})(?=/|$)")
_READING_PATH = re.compile(r"\b(search|query|filter|preview|validate|log-?(in|out)|sign-?(in|out))\b")
_RESULT_LISTS = ("results", "items", "data", "objects", "hits", "edges")
_GENERAL_ERRORS = ("detail", "error", "errors", "message", "non_field_errors")


class RestExchange(Exchange):
    @classmethod
    def recognises(cls, request: RecordedRequest) -> bool:
        return True

    @property
    def name(self) -> str:
        return self.request.route or _KEY_IN_PATH.sub("{id}", self.request.path)

    @property
    def is_read(self) -> bool:
        """A POST counts too if it is a search or a login, or if its body holds a query, as in GraphQL."""
        if self.is_safe or _READING_PATH.search(self.request.path):
            return True
        query = self.arguments.get("query") if isinstance(self.arguments, dict) else None
        return isinstance(query, str) and query.lstrip().startswith(("{", "query"))

    @property
    def failed(self) -> bool:
        return self.response.status >= 400

    @property
    def arguments(self) -> Any:
        return self.request.body

    @property
    def errors(self) -> Errors:
        """In Django REST framework's shape: {"title": ["This field is required."]}, or {"detail": "Not found."}."""
        body = self.response.body if self.failed and isinstance(self.response.body, dict) else {}
        fields = tuple(name for name in body if name not in _GENERAL_ERRORS)
        return Errors(fields, tuple(f"{name}: {text}" if name in fields else str(text) for name, text in leaves(body)))

    @property
    def is_safe(self) -> bool:
        return self.request.method in READ_METHODS

    @property
    def is_edit(self) -> bool:
        return self.request.method in ("PATCH", "PUT")

    @property
    def found_nothing(self) -> bool:
        body = self.response.body
        if isinstance(body, dict):
            return any(body.get(name) == [] for name in _RESULT_LISTS)
        return bool(body == [])

    @property
    def target(self) -> str:
        return self.request.path.rstrip("/")
