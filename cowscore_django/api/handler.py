"""Serve a request as an operation of the session that it names."""

import re
from collections.abc import Callable
from contextlib import suppress

from django.core.cache import close_caches
from django.db import connections
from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase

from cowscore_django.api import request_log
from cowscore_django.api.browser import cookie
from cowscore_django.api.buffers import BufferedRequest, played_back, spool
from cowscore_django.api.links import Links
from cowscore_django.api.refusals import refusal
from cowscore_django.api.routing import HEADER, NamedSession
from cowscore_django.api.streams import drain
from cowscore_django.context import Active
from cowscore_django.errors import Conflict, CowscoreError, Disabled, NotOpen, UnknownSession
from cowscore_django.sessions import operations

View = Callable[[HttpRequest], HttpResponseBase]
_SHAREABLE = re.compile(r"max-?age|public", re.IGNORECASE)


def serve(request: HttpRequest, named: NamedSession, get_response: View) -> HttpResponseBase:
    try:
        response = _run(request, named, get_response)
    except CowscoreError as error:
        return refuse(named, error)
    response[HEADER] = str(named.session_id)
    if _SHAREABLE.search(response.get("Cache-Control", "")) or "Expires" in response:
        response["Cache-Control"] = "private, no-store"  # or a shared cache would serve it to production
    return response


def refuse(named: NamedSession, error: CowscoreError) -> HttpResponseBase:
    response = refusal(error)
    response[HEADER] = str(named.session_id)
    if named.by_cookie and isinstance(error, UnknownSession | NotOpen | Conflict | Disabled):
        cookie.clear_cookie(response)
    return response


def _run(request: HttpRequest, named: NamedSession, get_response: View) -> HttpResponseBase:
    links = Links(request, named.prefix) if named.prefix else None
    if links:
        links.strip_request(request)
    if named.by_cookie:
        from cowscore_django.api.browser import banner  # only the admin sets the cookie

        banner.prepare(request, named.session_id)
    kept = BufferedRequest(request)
    if links and kept.size <= request_log.PARSED_REQUEST and (body := links.strip(kept.head(kept.size))):
        kept.replace_body(body)

    def work(active: Active) -> HttpResponseBase:
        head = kept.head(request_log.PARSED_REQUEST)
        request_log.note_request(active.draft, kept.rewound(), head, kept.size)
        response = get_response(request)
        failure = _finish(request, response)
        request_log.note_response(active.draft, request, response)
        if failure := failure or active.exception:
            active.draft.fail(failure)
        return response

    response = operations.run(named.session_id, work)
    if links:
        links.add_to(response)
    if named.by_cookie:
        banner.add_banner(request, response, named.session_id)
    return response


def _finish(request: HttpRequest, response: HttpResponseBase) -> Exception | None:
    """
    Do now, inside the session, what a web server does with a response: read its stream and close it. Closers and
    `request_finished` receivers may write too. If the stream raises, the client gets a stream that breaks there.
    """
    if not isinstance(response, StreamingHttpResponse):
        _close_early(response)
        return None
    body = spool()
    try:
        failure = drain(request, response, body)
    finally:
        _close_early(response)
    response.streaming_content = played_back(body, failure, response.is_async)
    return failure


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
