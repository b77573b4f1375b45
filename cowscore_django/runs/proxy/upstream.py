"""Send a trial's requests to the host, and notice what goes wrong there through no fault of the agent."""

import json
import random
import threading
import time
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPException, IncompleteRead

from cowscore_django.references.target import ERROR_HEADER, SESSION_HEADER
from cowscore_django.runs.proxy.rewriter import BODY_BYTES, HttpMessage
from cowscore_django.transport.target import Target

ESCAPED = "A write was answered outside the session"
BUSY_SECONDS = 60.0
CONNECT_SECONDS = 2.0  # long enough for a server that is reloading

_OUR_FAULTS = {"conflict", "disabled", "not_open", "unknown_session", "unsupported"}
_SAFE_METHODS = {"GET", "HEAD", "OPTIONS"}


class Unreachable(OSError):
    """Nothing was sent."""


def exchange(target: Target, method: str, path: str, request: HttpMessage, timeout: float) -> HttpMessage:
    with closing(target.connection(min(timeout, 10))) as connection:
        try:
            connection.connect()
        except OSError as error:
            raise Unreachable(str(error)) from error
        connection.sock.settimeout(timeout)
        connection.putrequest(method, path, skip_host=bool(request.header("Host")), skip_accept_encoding=True)
        for name, value in request.headers:
            connection.putheader(name, value)
        if request.body or method not in _SAFE_METHODS:
            connection.putheader("Content-Length", str(len(request.body)))
        try:
            connection.endheaders(request.body)
        except (BrokenPipeError, ConnectionResetError):
            if not request.body:  # otherwise the host may have answered without reading the body
                raise
        with connection.getresponse() as response:
            body = response.read(BODY_BYTES + 1)
            if len(body) > BODY_BYTES:
                raise HTTPException(f"the response is over {BODY_BYTES >> 20} MB")
            if response.length:
                raise IncompleteRead(b"", response.length)
            return HttpMessage(response.getheaders(), body, response.status)


def refusal(status: int, code: str, detail: str) -> HttpMessage:
    body = json.dumps({"error": code, "detail": detail}).encode()
    return HttpMessage([("Content-Type", "application/json"), (ERROR_HEADER, code)], body, status)


def detail_of(response: HttpMessage) -> str:
    try:
        return str(json.loads(response.body)["detail"])
    except (ValueError, KeyError, TypeError):
        return f"status {response.status}"


class Upstream:
    def __init__(self, target: Target, session_id: str, timeout: float) -> None:
        self._target = target
        self._session_id = session_id
        self._timeout = timeout
        self.closed = threading.Event()
        self.fault = ""  # the first thing that makes the trial an error
        self.waited = 0.0  # seconds spent on retries, which the time-out does not count
        self._waited_until = 0.0
        self._lock = threading.Lock()

    def send(self, method: str, path: str, request: HttpMessage, still_wanted: Callable[[], bool]) -> HttpMessage:
        began = time.monotonic()
        pause = 0.05
        while not self.fault.startswith(ESCAPED):
            try:
                response = exchange(self._target, method, path, request, self._timeout)
            except Unreachable as error:
                problem, patience = f"The host could not be reached: {error}.", CONNECT_SECONDS
            except (OSError, HTTPException) as error:
                return self._fail(f"The host did not answer {method} {_bare(path)}: {error or type(error).__name__}.")
            else:
                if response.header(ERROR_HEADER) != "busy":
                    self._judge(f"{method} {_bare(path)}", method not in _SAFE_METHODS, response)
                    return response
                problem, patience = f"The host stayed busy for {method} {_bare(path)}.", BUSY_SECONDS
            self._excuse(began, pause)
            if time.monotonic() - began > patience or self.closed.wait(pause) or not still_wanted():
                return self._fail(problem)
            pause = min(1.0, pause * random.uniform(1.2, 2.5))
        return self._fail(self.fault)

    def _excuse(self, began: float, pause: float) -> None:
        with self._lock:  # requests that wait side by side lose that time once
            until = max(self._waited_until, time.monotonic() + pause)
            self.waited += until - max(began, self._waited_until)
            self._waited_until = until

    def _judge(self, request: str, writes: bool, response: HttpMessage) -> None:
        code = response.header(ERROR_HEADER)
        if code in _OUR_FAULTS:
            self._fail(f"{request} was refused ({code}): {detail_of(response)}")
        elif code or response.header(SESSION_HEADER) == self._session_id:
            return
        elif response.status >= 500:
            self._fail(f"{request} got {response.status} from a server in front of the host.")
        elif writes and (response.status < 300 or response.status == 303):
            self.fault = (
                f"{ESCAPED}: {request} got {response.status} without {SESSION_HEADER}, so it may have changed real "
                "data. Every server behind the base URL must run AgentSessionMiddleware."
            )

    def _fail(self, reason: str) -> HttpMessage:
        self.fault = self.fault or reason
        return refusal(502, "bad_gateway", reason)


def _bare(path: str) -> str:
    return path.partition("?")[0][:200]
