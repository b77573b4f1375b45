"""Servers on loopback that only note what they are sent."""

import asyncio
import contextlib
import http.server
import threading

from aiosmtpd.controller import Controller

from devtools.services.processes import free_port


@contextlib.contextmanager
def http_listener():
    """An HTTP server on loopback. `.seen` has the method and path of each request, `.received` the rest."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            server.received.append((self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0)))))
            server.seen.append((self.command, self.path))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_DELETE = answer

        def log_message(self, *args):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen, server.received, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@contextlib.contextmanager
def smtp_listener():
    """A mail server on loopback. `.seen` has each envelope that it took. Set `.mode` to "refuse", or to "hang"."""

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            while controller.mode == "hang":
                await asyncio.sleep(0.02)
            if controller.mode == "refuse":
                return "451 Try again later"
            controller.seen.append(envelope)
            return "250 OK"

    controller = Controller(Handler(), hostname="127.0.0.1", port=free_port())
    controller.seen, controller.mode = [], "accept"
    controller.start()
    yield controller
    controller.stop()
