"""
When to send a request again. It is repeated only when the host is known to have kept nothing of it:

    503 busy, because the session gave way to production     for BUSY_SECONDS
    no connection, as when the server is reloading           for CONNECT_SECONDS
    429 with Retry-After, if the caller asks for that        THROTTLED_RETRIES times

Any other failure, such as a time-out, may have come after the request took effect, so it is never retried.
"""

import random
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import httpx

from cowscore_django.errors import Busy
from cowscore_django.transport.http import error_code

BUSY_SECONDS = 60.0
CONNECT_SECONDS = 2.0
THROTTLED_RETRIES = 7
_LONGEST_RETRY_AFTER = 60

CONNECT_ERRORS = (httpx.ConnectError, httpx.ConnectTimeout)

T = TypeVar("T")


def _sleep(seconds: float) -> bool:
    time.sleep(seconds)
    return True


def send_with_retries(
    send: Callable[[httpx.Request], httpx.Response],
    request: httpx.Request,
    *,
    wait: Callable[[float], bool] = _sleep,
    retry_throttled: bool = True,
) -> httpx.Response:
    """
    Return the last response, or raise the last error, once there is no reason or no time to try again.

    `wait(seconds)` pauses between tries, and returns False to give up early.
    """
    began, pauses = time.monotonic(), _pauses()
    throttled_retries = THROTTLED_RETRIES if retry_throttled else 0
    while True:
        try:
            response = send(request)
        except CONNECT_ERRORS:
            if time.monotonic() - began > CONNECT_SECONDS or not wait(next(pauses)):
                raise
            continue
        if error_code(response) == Busy.code and time.monotonic() - began <= BUSY_SECONDS:
            pause = next(pauses)
        elif throttled_retries and (retry_after := _retry_after(response)) is not None:
            throttled_retries -= 1
            pause = retry_after
            began += pause  # a long throttle must not use up the time for the other retries
        else:
            return response
        if not wait(pause):
            return response


def call_with_retries(function: Callable[[], T]) -> T:
    """The same rule for a Python call that raises Busy."""
    began, pauses = time.monotonic(), _pauses()
    while True:
        try:
            return function()
        except Busy:
            if time.monotonic() - began > BUSY_SECONDS:
                raise
        time.sleep(next(pauses))


def _pauses() -> Iterator[float]:
    """Exponential back-off up to a second, with jitter so that parallel trials do not retry in step."""
    pause = 0.05
    while True:
        yield pause
        pause = min(1.0, pause * random.uniform(1.2, 2.5))


def _retry_after(response: httpx.Response) -> int | None:
    """The seconds that a throttled response asks us to wait. None if it is not throttled, or asks for too long."""
    header = response.headers.get("Retry-After", "")
    if response.status_code != 429 or not header:
        return None
    seconds = int(header) if header.isdecimal() else 1  # it may also be a date
    return seconds if seconds <= _LONGEST_RETRY_AFTER else None
