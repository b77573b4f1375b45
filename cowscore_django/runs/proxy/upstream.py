"""Send a trial's requests to the host, and record the failures that are not the agent's fault."""

import json
import threading
import time
from collections.abc import Callable

import httpx

from cowscore_django.errors import BadRequest, Busy
from cowscore_django.protocols.rest import READ_METHODS
from cowscore_django.runs.proxy.rewriter import HttpMessage
from cowscore_django.transport.headers import ERROR_HEADER, SESSION_HEADER
from cowscore_django.transport.http import HostClient, error_code, error_detail, is_from_session
from cowscore_django.transport.retry import CONNECT_ERRORS, send_with_retries
from cowscore_django.transport.target import Target

ESCAPED = "A write was answered outside the session"

# Refusals that the agent could not have avoided. Others, such as `rejected`, are part of its score.
_FAULT_CODES = {"conflict", "disabled", "not_open", "unknown_session", "unsupported"}


def error_response(status: int, code: str, detail: str) -> HttpMessage:
    """A refusal by the proxy, in the same form as the middleware's."""
    body = json.dumps({"error": code, "detail": detail}).encode()
    return HttpMessage([("Content-Type", "application/json"), (ERROR_HEADER, code)], body, status)


class Upstream:
    """The host's side of one trial's proxy. The proxy's request threads share it."""

    def __init__(self, target: Target, session_id: str, timeout: float) -> None:
        self._target = target
        self._session_id = session_id
        self._timeout = timeout
        self.closed = threading.Event()
        self.fault = ""  # why the trial is an error: the first cause, unless a write escaped later
        self.escaped = False  # a write may have changed real data, so nothing more is sent
        self.waited = 0.0  # seconds spent on retries, which do not count towards the agent's time-out
        self._waited_until = 0.0
        self._lock = threading.Lock()

    def send(self, method: str, path: str, request: HttpMessage, still_wanted: Callable[[], bool]) -> HttpMessage:
        """Return the host's response, or a 502 if there is none. `still_wanted` is asked before each retry."""
        if self.escaped:
            return self._fail(self.fault)
        began = time.monotonic()
        name = f"{method} {path.partition('?')[0][:200]}"

        def wait(seconds: float) -> bool:
            self._count_wait(began, time.monotonic() + seconds)
            return not self.closed.wait(seconds) and still_wanted() and not self.escaped

        try:
            with HostClient(self._target, self._timeout) as client:
                raw = client.build_raw(method, path, request.headers, request.body)
                # A 429 is passed on, because coping with the host's rate limit is part of the agent's task.
                response = send_with_retries(client.send_raw, raw, wait=wait, retry_throttled=False)
        except (httpx.LocalProtocolError, httpx.InvalidURL):
            return error_response(BadRequest.status, BadRequest.code, "The path or a header is not valid HTTP.")
        except CONNECT_ERRORS as error:
            return self._fail(f"The host could not be reached: {error}.")
        except httpx.HTTPError as error:
            return self._fail(f"The host did not answer {name}: {str(error).rstrip('.') or type(error).__name__}.")
        if error_code(response) == Busy.code:
            return self._fail(f"The host stayed busy for {name}.")
        body = b"".join(response.iter_raw())
        self._record_fault(name, response, body)
        headers = [(key.decode("latin-1"), value.decode("latin-1")) for key, value in response.headers.raw]
        return HttpMessage(headers, body, response.status_code)

    def _count_wait(self, start: float, end: float) -> None:
        """Add this interval to `waited`. Where parallel requests wait at the same time, the overlap counts once."""
        with self._lock:
            end = max(self._waited_until, end)
            self.waited += end - max(start, self._waited_until)
            self._waited_until = end

    def _record_fault(self, name: str, response: httpx.Response, body: bytes) -> None:
        code, status = error_code(response), response.status_code
        if code in _FAULT_CODES:
            self._fail(f"{name} was refused ({code}): {error_detail(status, body)}")
        elif code or is_from_session(response, self._session_id):
            return
        elif status >= 500:
            self._fail(f"{name} got {status} from a server in front of the host.")
        elif response.request.method not in READ_METHODS and (status < 300 or status == 303):
            self.fault = (
                f"{ESCAPED}: {name} got {status} without {SESSION_HEADER}, so it may have changed real "
                "data. Every server behind the base URL must run AgentSessionMiddleware."
            )
            self.escaped = True

    def _fail(self, reason: str) -> HttpMessage:
        self.fault = self.fault or reason
        return error_response(502, "bad_gateway", reason)
