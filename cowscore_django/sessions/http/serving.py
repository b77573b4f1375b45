"""Take one request through the host, inside an operation, as a web server would."""

from collections.abc import Callable
from contextlib import suppress
from typing import IO

from django.core.cache import close_caches
from django.db import connections
from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase

from cowscore_django.context import Active
from cowscore_django.sessions.http import request_log
from cowscore_django.sessions.http.buffers import BufferedRequest, played_back, spool
from cowscore_django.sessions.http.streams import drain

View = Callable[[HttpRequest], HttpResponseBase]


def serve(active: Active, kept: BufferedRequest, get_response: View) -> HttpResponseBase:
    """Notes the request and its response on the operation's draft."""
    head = kept.head(request_log.PARSED_REQUEST)
    request = kept.rewound()
    request_log.note_request(active.draft, request, head, kept.size)
    response = get_response(request)
    streamed, failure = _finish(request, response)
    request_log.note_response(active, request, response, streamed)
    if failure := failure or active.exception:
        active.draft.fail(failure)
    return response


def _finish(request: HttpRequest, response: HttpResponseBase) -> tuple[IO[bytes] | None, Exception | None]:
    """
    Do now, inside the session, what a web server does with a response: read its stream and close it. Closers and
    `request_finished` receivers may write too. If the stream raises, the client gets a stream that breaks there.
    """
    if not isinstance(response, StreamingHttpResponse):
        _close_early(response)
        return None, None
    body = spool()
    try:
        failure = drain(request, response, body)
    finally:
        _close_early(response)
    response.streaming_content = played_back(body, failure, response.is_async)
    return body, failure


def _close_early(response: HttpResponseBase) -> None:
    """The web server will close it a second time, and that only tidies up."""
    response.close()
    response.closed = False

    def close() -> None:
        for closer in response._resource_closers:  # type: ignore[attr-defined]
            with suppress(Exception):
                closer()
        response.closed = True
        close_caches()
        for connection in connections.all(initialized_only=True):
            if not connection.in_atomic_block:
                connection.close_if_unusable_or_obsolete()

    response.close = close  # type: ignore[method-assign]
