"""Keep a request so that it can be run again, and a streamed response so that it is made inside the session."""

import io
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO

from django.core.handlers.wsgi import LimitedStream
from django.http import HttpRequest

from cowscore_django.conf import config
from cowscore_django.errors import BadRequest
from cowscore_django.limits import too_large

IN_MEMORY = 2**20


def spool() -> IO[bytes]:
    return SpooledTemporaryFile(IN_MEMORY)


def _chunks(body: IO[bytes]) -> Iterator[bytes]:
    body.seek(0)
    return iter(lambda: body.read(2**16), b"")


class BufferedRequest:
    def __init__(self, request: HttpRequest) -> None:
        self._request = request
        self._state, self._meta = dict(request.__dict__), dict(request.META)
        self._body = spool()
        self.size = 0
        self._read()

    def _read(self) -> None:
        request, limit, declared = self._request, config().limits.megabytes * 2**20, 0
        with suppress(ValueError):
            declared = int(request.META.get("CONTENT_LENGTH") or 0)
        if declared > limit:
            raise too_large()
        source = io.BytesIO(request._body) if hasattr(request, "_body") else request._stream
        try:
            while chunk := source.read(IN_MEMORY):
                self.size += self._body.write(chunk)
                if self.size > limit:
                    raise too_large()
        except OSError as error:
            raise BadRequest("The request's body broke off.") from error
        if self.size < declared and not self._state.get("_read_started"):
            raise BadRequest("The request's body is shorter than its Content-Length.")

    def head(self, size: int) -> bytes:
        self._body.seek(0)
        return self._body.read(size)

    def chunks(self) -> Iterator[bytes]:
        return _chunks(self._body)

    def replace_body(self, body: bytes) -> None:
        self._body, self.size = io.BytesIO(body), len(body)
        self._meta["CONTENT_LENGTH"] = str(self.size)
        self._state.pop("_body", None)

    def rewound(self) -> HttpRequest:
        """The same object, as it was before any attempt."""
        request = self._request
        request.__dict__.clear()
        request.__dict__.update(self._state)
        request.META.clear()
        request.META.update(self._meta)
        self._body.seek(0)
        request._stream = LimitedStream(self._body, self.size)  # type: ignore[assignment,arg-type]
        return request


def played_back(body: IO[bytes], failure: Exception | None, is_async: bool) -> Iterator[bytes] | AsyncIterator[bytes]:
    """A stream of what was kept, which then breaks if the original did."""

    def again() -> Iterator[bytes]:
        with body:
            yield from _chunks(body)
        if failure:
            raise failure

    async def again_async() -> AsyncIterator[bytes]:
        for chunk in again():
            yield chunk

    return again_async() if is_async else again()
