"""A bare HTTP client. A richer one would add its own time to both sides of a ratio, and so flatter it."""

import http.client
import json
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from benchmarks.timing import WrongAnswer
from devtools.services import Server
from devtools.services.clients import token


@dataclass(frozen=True)
class Client:
    server: Server
    session: str | None = None

    def send(self, method: str, path: str, body: object = None, authorization: str = "") -> Any:
        headers = {"Authorization": authorization or f"Token {token('agent')}", "Content-Type": "application/json"}
        if self.session:
            headers["X-Agent-Session-Id"] = self.session
        connection = http.client.HTTPConnection("127.0.0.1", self.server.port, timeout=600)
        try:
            connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        if response.status >= 300:
            raise WrongAnswer(f"{method} {path} answered {response.status}: {content[:400].decode(errors='replace')}")
        return json.loads(content)

    def do(self, work: str, **arguments: object) -> Any:
        """Run a function of `host/work.py` as one request."""
        return self.send("POST", f"/bench/{work}/", arguments)

    def control(self, method: str, path: str, body: object = None) -> Any:
        key = f"Bearer {self.server.site.api_key}"
        return self.outside.send(method, f"/_cowscore/api/{path}", body, key)

    def opened(self, **body: str) -> "Client":
        """In a new session. The peers have no opening: any UUID is a session."""
        is_peer = "BENCH_PEER" in self.server.site.env
        return replace(self, session=str(uuid4()) if is_peer else self.control("POST", "sessions", body)["id"])

    def finish(self) -> None:
        self.control("POST", f"sessions/{self.session}/finish", {})

    def on(self, other: "Client") -> "Client":
        """The same session, through another server."""
        return replace(self, server=other.server)

    @property
    def outside(self) -> "Client":
        return replace(self, session=None)
