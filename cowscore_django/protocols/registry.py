"""Find the protocol that a request is in."""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from pkgutil import resolve_name
from typing import Any, Protocol

from cowscore_django.protocols.exchange import Exchange
from cowscore_django.protocols.forms import FormExchange
from cowscore_django.protocols.graphql import GraphQLExchange
from cowscore_django.protocols.jsonrpc import JsonRpcExchange
from cowscore_django.protocols.messages import RecordedRequest, RecordedResponse
from cowscore_django.protocols.rest import RestExchange

logger = logging.getLogger("cowscore")

# The first that recognises a request reads it, and REST takes what is left. GraphQL can arrive as a form.
_BUILT_IN: tuple[type[Exchange], ...] = (GraphQLExchange, JsonRpcExchange, FormExchange)
_own_paths: Callable[[], Sequence[str]] = tuple


class Recorded(Protocol):
    """An operation in the journal, or a draft of one."""

    label: Any
    method: Any
    path: Any
    query: Any
    route: Any
    request_headers: Any
    request_body: Any
    status_code: Any
    response_headers: Any
    response_body: Any


def use(paths: Callable[[], Sequence[str]]) -> None:
    """Say where to find the dotted paths of the host's own protocols. This package cannot read settings itself."""
    global _own_paths
    _own_paths = paths


@cache
def load(path: str) -> type[Exchange]:
    """Raises ImportError, with the reason, unless the path names a complete protocol."""
    try:
        found = resolve_name(path)
    except (AttributeError, ValueError) as error:
        raise ImportError(str(error)) from error
    if not (isinstance(found, type) and issubclass(found, Exchange)):
        raise ImportError("it is not a subclass of cowscore_django.protocols.Exchange")
    if found.__abstractmethods__:
        raise ImportError(f"it does not define {', '.join(sorted(found.__abstractmethods__))}")
    return found


def interpret(request: RecordedRequest, response: RecordedResponse | None = None) -> Exchange:
    """Leave the response out to ask only about the request, such as for its `name`."""
    response = response or RecordedResponse()
    for path in _own_paths() if request.method else ():
        try:
            if (own := load(path)).recognises(request):
                return own(request, response)
        except Exception:  # it sees every request, whatever an agent sends, and must not lose the operation
            logger.exception("The protocol %s could not tell whether a request is its own.", path)
    return next((each for each in _BUILT_IN if each.recognises(request)), RestExchange)(request, response)


def request_of(recorded: Recorded) -> RecordedRequest:
    sent = (recorded.method, recorded.path, recorded.query, recorded.route, recorded.request_body, recorded.label)
    return RecordedRequest(*sent, recorded.request_headers)


def exchange_of(recorded: Recorded) -> Exchange:
    headers = {name.lower(): value for name, value in recorded.response_headers.items()}
    return interpret(
        request_of(recorded),
        RecordedResponse(
            recorded.status_code or 200,
            recorded.response_body,
            html=headers.get("content-type", "").startswith("text/html"),
            location=headers.get("location", ""),
            sets_cookie="set-cookie" in headers,
        ),
    )
