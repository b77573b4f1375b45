"""The questions that can be asked of a request and its response, whatever their protocol."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from cowscore_django.protocols.messages import RecordedRequest, RecordedResponse


@dataclass(frozen=True)
class Errors:
    """What the host said was wrong with a request."""

    fields: tuple[str, ...] = ()  # the arguments that it objected to
    messages: tuple[str, ...] = ()


class Exchange(ABC):
    """
    One request with its response. A protocol implements the abstract members. The others follow from HTTP itself,
    which carries every protocol, and seldom need overriding.
    """

    def __init__(self, request: RecordedRequest, response: RecordedResponse) -> None:
        self.request, self.response = request, response

    @classmethod
    @abstractmethod
    def recognises(cls, request: RecordedRequest) -> bool:
        """Whether the request is in this protocol."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What was called, without its arguments. Reports group requests by their method and this name."""

    @property
    @abstractmethod
    def is_read(self) -> bool:
        """Whether the request appears only to ask for something. It may be a guess: see `is_safe`."""

    @property
    @abstractmethod
    def failed(self) -> bool:
        """Whether the request was refused, or the host broke."""

    @property
    @abstractmethod
    def arguments(self) -> Any:
        """The data that the request submitted, as JSON."""

    @property
    @abstractmethod
    def errors(self) -> Errors:
        """The reasons that the response gives for a failure."""

    @property
    def is_safe(self) -> bool:
        """Whether the protocol itself promises that the request is a read, as HTTP does for GET."""
        return self.is_read

    @property
    def is_edit(self) -> bool:
        """Whether the request is known to be about changing something that exists."""
        return False

    @property
    def found_nothing(self) -> bool:
        """Whether the answer is an empty list of results."""
        return False

    @property
    def target(self) -> str:
        """What the request acts on. A failure is made good by a later success with the same target."""
        return self.name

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
