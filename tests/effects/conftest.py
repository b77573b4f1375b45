import http.server
import threading

import pytest
from aiosmtpd.controller import Controller

import cowscore_django
from cowscore_django import effects
from devtools.services.processes import free_port


class Attempt:
    """A session, and what it has put in the journal."""

    def __init__(self):
        self.session = cowscore_django.open_session()

    def __call__(self):
        return cowscore_django.operation(self.session)

    def effects(self, kind):
        return list(self.session.effects.filter(kind=kind).order_by("operation__number", "position"))

    def states(self, kind):
        return [effect.state for effect in self.effects(kind)]

    def release(self, kind):
        for effect in self.effects(kind):
            if effect.state == effects.HELD:
                effects.release(effect)


@pytest.fixture
def step(db):
    """`with step():` is the next operation of a new session."""
    attempt = Attempt()
    yield attempt
    from cowscore_django.sessions import discard_session  # Django is not yet set up when this file is read

    discard_session(attempt.session)


@pytest.fixture
def listener():
    """An HTTP server on loopback. `.seen` has the method and path of each request."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.seen.append((self.command, self.path))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_DELETE = answer

        def log_message(self, *args):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def smtp():
    """A mail server on loopback. `.seen` has each envelope."""

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            controller.seen.append(envelope)
            return "250 OK"

    controller = Controller(Handler(), hostname="127.0.0.1", port=free_port())
    controller.seen = []
    controller.start()
    yield controller
    controller.stop()
