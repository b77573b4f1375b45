"""The HTTP client for every request that cowscore sends to the host."""

import json
import ssl
from collections.abc import Iterable
from contextlib import closing
from functools import cache

import httpx
from django.core.handlers.wsgi import WSGIHandler

from cowscore_django.context import outside
from cowscore_django.errors import BadRequest
from cowscore_django.protocols.rest import READ_METHODS
from cowscore_django.transport.headers import ERROR_HEADER, SESSION_HEADER
from cowscore_django.transport.target import Target
from cowscore_django.transport.threads import on_new_thread

BODY_BYTES = 100 * 1024 * 1024
_CONNECT_SECONDS = 10


class HostClient(httpx.Client):
    """
    An httpx client for one target. It follows no redirect and ignores HTTP_PROXY, because either could take a request
    out of its session.

    `build_request` and `send` work as usual, with cookies and default headers. `build_raw` and `send_raw` add and
    decode nothing, for a caller that passes on someone else's request.
    """

    def __init__(self, target: Target, timeout: float, connect_timeout: float = _CONNECT_SECONDS) -> None:
        self.target = target
        self._host_transport = _transport_for(target)
        try:
            super().__init__(
                base_url=target.url,
                headers=_encode(target.sent_headers.items()),
                timeout=httpx.Timeout(timeout, connect=min(timeout, connect_timeout)),
                transport=self._host_transport,
                trust_env=False,
            )
        except httpx.InvalidURL as error:
            raise BadRequest(f"The base URL cannot be used: {error}") from error

    def build_raw(
        self, method: str, path: str, headers: Iterable[tuple[str, str]], body: bytes | Iterable[bytes]
    ) -> httpx.Request:
        """Only Host and Content-Length are added. `path` holds the query too, and is already percent-encoded."""
        length = [] if body or method in READ_METHODS else [("Content-Length", "0")]
        # Without the "target" extension, httpx would drop "/./" from the path and quote some characters again.
        extensions = {"target": path.encode("ascii"), "timeout": self.timeout.as_dict()}
        url = self.target.origin + path
        request = httpx.Request(method, url, headers=_encode([*headers, *length]), content=body, extensions=extensions)
        request.method = method  # httpx has put it in upper case
        return request

    def stream_raw(self, request: httpx.Request) -> httpx.Response:
        """As `send_raw`, but the caller reads the body with `iter_raw()`, and closes the response."""
        return self._host_transport.handle_request(request)

    def send_raw(self, request: httpx.Request) -> httpx.Response:
        """
        Download a response of at most BODY_BYTES, without storing its cookies or parsing its Location.

        On the result, `iter_raw()` gives the body as it was sent, and `read()` gives it decompressed.
        """
        body = bytearray()
        with closing(self.stream_raw(request)) as response:
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > BODY_BYTES:
                    raise httpx.ReadError(f"the response is over {BODY_BYTES >> 20} MB")
        stream = httpx.ByteStream(bytes(body))
        return httpx.Response(response.status_code, headers=response.headers.raw, stream=stream, request=request)


def is_from_session(response: httpx.Response, session_id: str) -> bool:
    """Our middleware repeats the session's id in its response. Without it, the request may have run on real data."""
    return bool(response.headers.get(SESSION_HEADER) == session_id)


def error_code(response: httpx.Response) -> str:
    """The code with which our middleware refused the request, or "" if it did not."""
    return str(response.headers.get(ERROR_HEADER, ""))


def error_detail(status: int, body: bytes) -> str:
    """The explanation in one of our middleware's refusals."""
    try:
        return str(json.loads(body)["detail"])
    except (ValueError, KeyError, TypeError):
        return f"status {status}"


def _encode(headers: Iterable[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    """Latin-1 is how WSGI and http.server decode headers, so each byte arrives as it was given."""
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]


class _InProcess(httpx.WSGITransport):
    def handle_request(self, request: httpx.Request) -> httpx.Response:
        def serve() -> httpx.Response:
            with closing(httpx.WSGITransport.handle_request(self, request)) as response:
                stream = httpx.ByteStream(b"".join(response.iter_raw()))
            return httpx.Response(response.status_code, headers=response.headers.raw, stream=stream)

        return on_new_thread(serve)


def _transport_for(target: Target) -> httpx.BaseTransport:
    if target.in_process:
        with outside():  # or loading the middleware would mark a script as one of production's workers
            return _InProcess(WSGIHandler(), raise_app_exceptions=False)
    # Each request gets a new connection. If the server closed a reused one, we could not tell whether a write had run.
    return httpx.HTTPTransport(verify=_ssl_context(), limits=httpx.Limits(max_keepalive_connections=0))


@cache
def _ssl_context() -> ssl.SSLContext:
    """Trust the system's certificates as well as httpx's own, since an internal host often has a private CA."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context
