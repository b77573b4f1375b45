"""The questions that can be asked of a request and its response, whatever their protocol."""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import urlsplit

from cowscore_django.protocols.bodies import salvaged
from cowscore_django.protocols.messages import Errors, RecordedRequest, RecordedResponse

_KEY_IN_PATH = re.compile(r"(?<=/)(\d+|[0-9a-f-]{32,36})(?=/|$)")
_RESULT_LISTS = ("results", "result", "items", "data", "objects", "hits", "edges", "nodes")


class Exchange(ABC):
    """
    One request with its response. A protocol implements the four abstract members. The others follow from those or
    from HTTP itself, which carries every protocol, and seldom need overriding.
    """

    # Whether a 2xx can hold errors. If so, a large or streamed response is searched for them before it is cut short.
    errors_inside_success: ClassVar[bool] = True

    def __init__(self, request: RecordedRequest, response: RecordedResponse) -> None:
        self.request, self.response = request, response

    def __str__(self) -> str:
        """What a sentence calls this request. A path says more than its pattern does."""
        return str(self.request) if self.is_named_by_path else self.name

    @property
    def is_named_by_path(self) -> bool:
        return self.name.startswith(f"{self.request.method} /")

    @classmethod
    @abstractmethod
    def recognises(cls, request: RecordedRequest) -> bool:
        """Whether the request is in this protocol."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What was called, without its arguments. Reports group requests by it."""

    @property
    @abstractmethod
    def is_read(self) -> bool:
        """Whether the request appears only to ask for something. It may be a guess: see `is_safe`."""

    @abstractmethod
    def find_errors(self) -> Errors:
        """The errors in `self.response.body`. Others ask `errors`."""

    @cached_property
    def errors(self) -> Errors:
        """The reasons that the response gave for a failure, even if it was not stored whole."""
        return self.response.noted_errors or self.find_errors()

    @property
    def failed(self) -> bool:
        """Whether the request was refused, or the host broke."""
        return self.response.status >= 400 or bool(self.errors)

    @property
    def route(self) -> str:
        """The URL pattern, or a guess at it if none matched."""
        return self.request.route or _KEY_IN_PATH.sub("{id}", self.request.path)

    @property
    def arguments(self) -> Any:
        """The data that the request submitted, as JSON."""
        return self.request.body

    @property
    def fields(self) -> list[tuple[str, Any]]:
        """The arguments by name, without wrappers such as {"issue": {…}}."""
        body = self.arguments
        while isinstance(body, dict) and len(body) == 1 and isinstance(inner := next(iter(body.values())), dict):
            body = inner
        return list(body.items()) if isinstance(body, dict) else []

    @property
    def filters(self) -> list[tuple[str, Any]]:
        """For a read: what may have been meant to narrow its results."""
        return self.fields

    @property
    def result(self) -> Any:
        """What the host answered, without the protocol's envelope. Of a large answer, only the start."""
        return salvaged(self.response.body)

    @property
    def is_safe(self) -> bool:
        """Whether the protocol itself promises that the request is a read, as HTTP does for GET."""
        return self.is_read

    @property
    def is_write(self) -> bool:
        """Whether the request appears meant to change something. If it is neither, what it did decides."""
        return not self.is_read

    @property
    def is_edit(self) -> bool:
        """Whether the request is known to be about changing something that exists."""
        return False

    @property
    def found_nothing(self) -> bool:
        """Whether the answer is an empty list of results."""
        return is_empty_list(self.response.body)

    @property
    def fingerprint(self) -> Hashable:
        """Equal for two requests when one repeats the other."""
        return self.request.fingerprint

    @property
    def targets(self) -> list[str]:
        """What the request acts on. A failure is made good by a later success with the same target."""
        return self.endpoints

    @property
    def endpoints(self) -> list[str]:
        """As `targets`, without the keys of rows."""
        return [self.name]

    @property
    def wrong_key(self) -> bool:
        """Whether it failed because the row that it names does not exist."""
        return self.not_found

    @property
    def unknown_call(self) -> bool:
        """Whether the address is right, but the host has nothing by this name."""
        return False

    @property
    def crashed(self) -> bool:
        return self.response.status >= 500

    @property
    def not_found(self) -> bool:
        return self.response.status == 404

    @property
    def wrong_method(self) -> bool:
        return self.response.status == 405

    @property
    def unknown_endpoint(self) -> bool:
        """A 404 from a URL pattern that did match means a wrong id, and not a wrong endpoint."""
        return self.wrong_method or (self.not_found and not self.request.route)

    @property
    def shows_page(self) -> bool:
        return self.response.html and self.response.status == 200

    @property
    def is_3xx(self) -> bool:
        return 300 <= self.response.status < 400

    @property
    def moved_permanently(self) -> bool:
        return self.response.status == 301

    @property
    def redirected_unhandled(self) -> bool:
        """Whether the host sent the request elsewhere without acting on it, as for a missing trailing slash."""
        return self.response.status in (301, 307, 308)

    @property
    def redirected_onward(self) -> bool:
        """Whether the host sent the client to another page. A saved form does that, and so does an expired login."""
        return self.response.status in (302, 303)

    def is_resent_as(self, following: RecordedRequest) -> bool:
        """Clients repeat a request at the new address after a 307 or 308. After other redirects they send a GET."""
        if self.response.status not in (307, 308) or following.method != self.request.method:
            return False
        return urlsplit(self.response.location).path.endswith(following.path)


def listed(result: Any) -> list[Any] | None:
    """The list of results in an answer, if it has one."""
    lists = [result.get(name) for name in _RESULT_LISTS] if isinstance(result, dict) else [result]
    return next((each for each in lists if isinstance(each, list)), None)


def is_empty_list(result: Any) -> bool:
    return listed(result) == []
