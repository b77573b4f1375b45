"""Keep a request so that it can be run again, and a streamed response so that it is made inside the session."""

import io
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from asgiref.sync import async_to_sync
from django.core.handlers.wsgi import LimitedStream
from django.http import HttpRequest, StreamingHttpResponse

from cowscore_django.conf import config
from cowscore_django.errors import BadRequest, OverLimit
from cowscore_django.journal.writer import too_large

IN_MEMORY = 2**20
_STREAM_SECONDS = 60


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


def drain(response: StreamingHttpResponse) -> Exception | None:
    """Make the whole body now. If that raises, the client gets the body so far and then the same broken stream."""
    body = spool()
    deadline, failure = time.monotonic() + _STREAM_SECONDS, None
    content: Any = response.streaming_content

    def keep(chunk: bytes) -> None:
        body.write(chunk)
        if body.tell() > config().limits.megabytes * 2**20:
            raise too_large()
        if time.monotonic() > deadline:
            raise OverLimit(f"In a session, a streamed response must end within {_STREAM_SECONDS} seconds.")

    async def keep_all() -> None:
        async for chunk in content:
            keep(chunk)

    try:
        if response.is_async:
            async_to_sync(keep_all)()
        else:
            for chunk in content:
                keep(chunk)
    except OverLimit:
        raise
    except Exception as error:
        failure = error
    finally:  # a generator that was cut short still has its clean-up to run, and that may query
        closers = response._resource_closers  # type: ignore[attr-defined]
        while closers:
            with suppress(Exception):
                closers.pop(0)()

    response.streaming_content = played_back(body, failure, response.is_async)
    return failure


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
