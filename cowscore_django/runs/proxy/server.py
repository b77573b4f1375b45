"""The proxy's HTTP server. A request to it either reaches the host inside the trial's session, or is refused."""

import select
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from cowscore_django.errors import BadRequest, CowscoreError, OverLimit
from cowscore_django.runs.proxy.rewriter import HttpMessage, Rewriter
from cowscore_django.runs.proxy.upstream import Upstream, error_response
from cowscore_django.transport.http import BODY_BYTES
from cowscore_django.transport.target import Target

_DRAIN_SECONDS = 10


class TrialProxy(ThreadingTCPServer):
    """Listens on a free loopback port for the length of a `with` block."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target: Target, session_id: str, timeout: float, label: Callable[[], str] = str) -> None:
        """`label()` names the tool call in progress, if there is one."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._target, self._timeout, self.label = target, timeout, label
        self.join(session_id)
        self._clients: set[socket.socket] = set()
        self._changed = threading.Condition()

    def join(self, session_id: str) -> None:
        """Send the requests that follow to this session. If a write has escaped, they stay refused."""
        if not (hasattr(self, "upstream") and self.upstream.escaped):
            self.rewriter = Rewriter(self._target, self.server_address[1], session_id)
            self.upstream: Upstream = Upstream(self._target, session_id, self._timeout)

    def __enter__(self) -> "TrialProxy":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.upstream.closed.set()
        self.shutdown()
        self.server_close()
        with self._changed:
            for client in self._clients:
                with suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)
            # Wait for requests in flight, so that they reach the journal before the session is finished.
            self._changed.wait_for(lambda: not self._clients, _DRAIN_SECONDS)

    def process_request(self, request: Any, client_address: Any) -> None:
        with self._changed:
            self._clients.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        with self._changed:
            super().shutdown_request(request)
            self._clients.discard(request)
            self._changed.notify_all()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(error := sys.exc_info()[1], OSError):  # an agent may hang up whenever it likes
            self.upstream.fault = self.upstream.fault or f"The trial's proxy failed: {error!r}"


class _Handler(BaseHTTPRequestHandler):
    server: TrialProxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name: str) -> Any:
        """http.server looks for `do_GET`, `do_POST` and so on. One handler serves every method."""
        if name.startswith("do_"):
            return self._forward
        raise AttributeError(name)

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since the journal records each request."""

    def _forward(self) -> None:
        rewriter, upstream = self.server.rewriter, self.server.upstream
        if upstream.closed.is_set():
            self.close_connection = True
            return
        try:
            request = rewriter.request(HttpMessage(self.headers.items(), self._body()), self.server.label())
            path = rewriter.path(self.path)
            # TRACE would show the agent the headers that we add.
            if not self.command.isalpha() or not self.command.isascii() or self.command.upper() in ("TRACE", "CONNECT"):
                raise BadRequest("This method is not forwarded.")
        except CowscoreError as error:
            self.close_connection = True
            self._answer(error_response(error.status, error.code, str(error)))
        else:
            response = upstream.send(self.command, path, request, self._still_connected)
            self._answer(rewriter.response(response), response.header("Content-Length"))

    def _answer(self, response: HttpMessage, stated_length: str = "") -> None:
        self.send_response_only(response.status)
        for name, value in response.headers:
            self.send_header(name, value)
        has_body = self.command != "HEAD" and response.status not in (204, 304)
        if has_body:
            self.send_header("Content-Length", str(len(response.body)))
        elif self.command == "HEAD" and stated_length:
            self.send_header("Content-Length", stated_length)
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        if has_body:
            self.wfile.write(response.body)

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            return self._read(self.headers.get("Content-Length", "0"), 10, BODY_BYTES)
        body = bytearray()
        while chunk := self._read(self._line().partition(";")[0], 16, BODY_BYTES - len(body)):
            body += chunk
            self._line()
        while self._line():  # trailers
            pass
        return bytes(body)

    def _line(self) -> str:
        return self.rfile.readline(8192).decode("latin-1").strip()

    def _read(self, stated: str, base: int, room: int) -> bytes:
        """Read as many bytes as `stated` says: a Content-Length (base 10) or a chunk's size (base 16)."""
        try:
            size = int(stated, base)
        except ValueError:
            size = -1
        if size > room:
            raise OverLimit(f"A request's body may be at most {BODY_BYTES >> 20} MB.")
        if size < 0 or len(data := self.rfile.read(size)) < size:
            raise BadRequest("The request's body is not as long as it says.")
        return data

    def _still_connected(self) -> bool:
        """Whether the agent is still waiting. If it has hung up, a retry could make a write that it does not expect."""
        poller = select.poll()
        poller.register(self.connection, select.POLLIN)
        try:
            return not poller.poll(0) or bool(self.connection.recv(1, socket.MSG_PEEK))
        except OSError:
            return False
