"""Production's side: pass a request that names a session to its session server, and the answer back."""

from collections.abc import Iterable
from contextlib import closing
from http.cookies import Morsel
from typing import Any
from urllib.parse import quote
from uuid import UUID

import httpx
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase

from cowscore_django.conf import config
from cowscore_django.errors import BadRequest, Disabled
from cowscore_django.sessions.http import buffers
from cowscore_django.transport import envelope
from cowscore_django.transport.headers import SESSION_HEADER
from cowscore_django.transport.http import error_code
from cowscore_django.transport.retry import CONNECT_ERRORS
from cowscore_django.transport.session_servers import DOCTOR, client, servers_for

_HOP_BY_HOP = {"connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade"}
_NOT_FORWARDED = _HOP_BY_HOP | {"content-length", "expect", envelope.HEADER.lower()}
_NOT_RETURNED = _HOP_BY_HOP | {"date", "server"}
_UNRESERVED = "/:@!$&'()*+,;=~"


def forward(request: HttpRequest, session_id: UUID, path_info: str) -> HttpResponseBase:
    """`path_info` is the path as it came, with the session's prefix if it had one."""
    body = buffers.BufferedRequest(request)  # to the end first, so that a slow client keeps no session server waiting
    path = config().url_prefix + envelope.FORWARDED + quote(path_info, safe=_UNRESERVED)
    if query := request.META.get("QUERY_STRING"):
        encoding = "utf-8" if isinstance(request, ASGIRequest) else "latin-1"  # as each has decoded it
        path += "?" + quote(query, safe=_UNRESERVED + '?%[]{}|^`\\"<>', encoding=encoding)
    headers = [(name, value) for name, value in request.headers.items() if name.lower() not in _NOT_FORWARDED]
    headers = [(name, value) for name, value in headers if value or name != "Content-Type"]
    headers += [(envelope.HEADER, envelope.describe(request))]
    headers += [("Content-Length", str(body.size))] if body.size else []

    for url in servers_for(session_id):
        server = client(url)
        content = body.chunks() if body.size else b""
        try:
            answer = server.stream_raw(
                server.build_raw(request.method or "", server.target.path + path, headers, content)
            )
        except CONNECT_ERRORS:
            continue  # nothing was sent, and any server can rebuild the session
        except (httpx.LocalProtocolError, httpx.InvalidURL, UnicodeError) as error:
            raise BadRequest("The request is not valid HTTP, so it cannot be passed to the session server.") from error
        except httpx.HTTPError as error:
            raise Disabled(
                "The session server broke off without an answer. The operation is in the session whole or not at all: "
                "look before you repeat it."
            ) from error
        with closing(answer):
            if answer.headers.get(SESSION_HEADER) != str(session_id) and not error_code(answer):
                raise Disabled(f"The session server answered {answer.status_code} from outside the session. {DOCTOR}")
            return _response(answer, isinstance(request, ASGIRequest))
    raise Disabled(f"The session server cannot be reached, so nothing of the request was run. {DOCTOR}")


def _response(answer: httpx.Response, is_async: bool) -> HttpResponseBase:
    body, failure = buffers.spool(), None
    try:
        for chunk in answer.iter_raw():
            body.write(chunk)
    except httpx.HTTPError as error:  # the host's own stream broke, and the client must see that
        failure = error
    response: HttpResponseBase
    if failure or body.tell() > buffers.IN_MEMORY:
        response = StreamingHttpResponse(buffers.played_back(body, failure, is_async))
    else:
        with body:
            body.seek(0)
            response = HttpResponse(body.read())
    response.status_code, response.reason_phrase = answer.status_code, answer.reason_phrase
    _copy_headers(answer.headers.raw, response)
    vars(response)["_has_been_logged"] = True  # by the session server
    return response


def _copy_headers(headers: Iterable[tuple[bytes, bytes]], response: HttpResponseBase) -> None:
    del response["Content-Type"]
    for name, value in ((name.decode("latin-1"), value.decode("latin-1")) for name, value in headers):
        if name.lower() == "set-cookie":
            response.cookies[f"forwarded-{len(response.cookies)}"] = _RawCookie(value)
        elif name.lower() not in _NOT_RETURNED:
            response[name] = f"{response[name]}, {value}" if name in response else value


class _RawCookie(Morsel[Any]):
    """A Set-Cookie line as it is. Parsing it would lose the attributes that Python does not know."""

    def __init__(self, line: str) -> None:
        super().__init__()
        self._line = line

    def OutputString(self, attrs: Any = None) -> str:
        return self._line
