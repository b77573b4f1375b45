"""Loopback servers that stand in for a host and for a model provider."""

import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


@dataclass
class Seen:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Mock(ThreadingTCPServer):
    """`answer(seen)` gives a status, headers and a body, or None to hang up. `seen` lists every request."""

    daemon_threads = True

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.seen = []
        self.netloc = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.netloc}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        seen = Seen(self.command, self.path, self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.server.seen.append(seen)
        if (answer := self.server.answer(seen)) is None:
            return
        status, headers, body = answer
        if not isinstance(body, bytes):
            headers, body = {"Content-Type": "application/json", **headers}, json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *arguments):
        pass


def in_turn(*answers):
    """Gives each answer once, and the last one from then on."""
    left = list(answers)
    return lambda seen: left.pop(0) if len(left) > 1 else left[0]


def completion(content=None, calls=(), refusal=None):
    """A chat completion, as OpenAI's API sends it. A call is a tool's name and its arguments."""
    message = {"role": "assistant", "content": content, "refusal": refusal}
    if calls:
        texts = [(name, given if isinstance(given, str) else json.dumps(given)) for name, given in calls]
        message["tool_calls"] = [
            {"id": f"call_{place}", "type": "function", "function": {"name": name, "arguments": text}}
            for place, (name, text) in enumerate(texts)
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return (
        200,
        {},
        {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage},
    )


def provider_error(status, code):
    return status, {"retry-after-ms": "1"}, {"error": {"message": code, "type": code, "param": None, "code": code}}
