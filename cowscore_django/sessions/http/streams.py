"""Make a streamed response in full, inside the session."""

import asyncio
import select
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from typing import IO, Any

from asgiref.sync import async_to_sync
from django.http import HttpRequest, StreamingHttpResponse

from cowscore_django.conf import config
from cowscore_django.context import outside
from cowscore_django.errors import OverLimit
from cowscore_django.limits import too_large

_SECONDS = 60
_POLL = 0.25


def drain(request: HttpRequest, response: StreamingHttpResponse, body: IO[bytes]) -> Exception | None:
    """Write the whole response to `body`. Returns what the stream raised, if anything."""
    deadline = time.monotonic() + _SECONDS
    content: Any = response.streaming_content

    def check() -> None:
        if time.monotonic() > deadline:
            raise OverLimit(f"In a session, a streamed response must end within {_SECONDS} seconds.")

    def check_while_silent() -> None:
        check()
        if _client_has_left(request):
            raise OverLimit("The client left before the streamed response had ended.")

    def keep(chunk: bytes) -> None:
        body.write(chunk)
        if body.tell() > config().limits.megabytes * 2**20:
            raise too_large()
        check()

    def keep_all() -> None:
        for chunk in content:
            keep(chunk)

    async def keep_all_async() -> None:
        async for chunk in content:
            keep(chunk)

    try:
        if response.is_async:
            async_to_sync(_in_task)(keep_all_async, check_while_silent)
        elif response.get("Content-Type", "").startswith("text/event-stream"):
            _in_thread(keep_all, check_while_silent, body)
        else:  # on this thread, which may have opened a server-side cursor for it
            keep_all()
    except OverLimit:
        raise
    except Exception as error:
        return error
    return None


async def _in_task(work: Callable[[], Any], check: Callable[[], None]) -> None:
    task = asyncio.ensure_future(work())
    try:
        while not (await asyncio.wait([task], timeout=_POLL))[0]:
            check()
    finally:
        task.cancel()
    await task


def _in_thread(work: Callable[[], None], check: Callable[[], None], body: IO[bytes]) -> None:
    """An event stream may wait for ever without a word, and only a thread can be left behind."""
    done: Future[None] = Future()

    def run() -> None:
        try:
            work()
            done.set_result(None)
        except BaseException as error:
            done.set_exception(error)

    thread = threading.Thread(target=copy_context().run, args=[run], name="cowscore-stream", daemon=True)
    with outside():  # so that the operation does not wait for it
        thread.start()
    try:
        while not wait([done], _POLL).done:
            check()
    except OverLimit:
        body.close()  # its next event then ends the thread
        raise
    done.result()


def _client_has_left(request: HttpRequest) -> bool:
    """Only gunicorn shows a WSGI request's socket. Under ASGI, Django cancels the request by itself."""
    if client := request.META.get("gunicorn.socket"):
        with suppress(BlockingIOError, ValueError):  # still there; or TLS, which allows no look
            try:
                return bool(select.select([client], [], [], 0)[0]) and not client.recv(1, socket.MSG_PEEK)
            except ConnectionError:
                return True
    return False
