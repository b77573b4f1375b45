"""Plain HTTP and REST: the method says whether a request reads, and the status whether it failed."""

import re

from cowscore_django.protocols.exchange import Exchange
from cowscore_django.protocols.messages import Errors, RecordedRequest, leaves

HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
READ_METHODS = ("GET", "HEAD", "OPTIONS")
_READING = r"(search|query|filter|preview|validate|log[-_]?(in|out)|sign[-_]?(in|out))"
_READING_ACTION = re.compile(rf"[/:]_?{_READING}(\.json)?/?$")
_READING_WORD = re.compile(rf"\b{_READING}\b")
_GENERAL_ERRORS = ("detail", "error", "errors", "message", "non_field_errors")


class RestExchange(Exchange):
    errors_inside_success = False

    @classmethod
    def recognises(cls, request: RecordedRequest) -> bool:
        return True

    @property
    def name(self) -> str:
        return f"{self.request.method} {self.route}" if self.request.method else self.request.label

    @property
    def is_safe(self) -> bool:
        return self.request.method in READ_METHODS

    @property
    def is_read(self) -> bool:
        """A POST counts too if its path ends in a search or a login: /issues/search/, but not /saved-search/."""
        return self.is_safe or (self._may_read and bool(_READING_ACTION.search(self.request.path)))

    @property
    def is_write(self) -> bool:
        """A POST to /issue-search/ or /saved-search/ could be either."""
        return not (self.is_read or (self._may_read and _READING_WORD.search(self.request.path)))

    @property
    def _may_read(self) -> bool:
        return self.request.method == "POST" and self.response.status != 201

    @property
    def is_edit(self) -> bool:
        return self.request.method in ("PATCH", "PUT")

    def find_errors(self) -> Errors:
        """In Django REST framework's shape: {"title": ["This field is required."]}, or {"detail": "Not found."}."""
        body = self.response.body if self.response.status >= 400 and isinstance(self.response.body, dict) else {}
        fields = tuple(name for name in body if name not in _GENERAL_ERRORS)
        return Errors(fields, tuple(f"{name}: {text}" if name in fields else str(text) for name, text in leaves(body)))

    @property
    def filters(self) -> list[tuple[str, object]]:
        return [*self.request.parameters.items(), *self.fields]

    @property
    def targets(self) -> list[str]:
        return [self.request.path.rstrip("/")]

    @property
    def endpoints(self) -> list[str]:
        return [self.route]
