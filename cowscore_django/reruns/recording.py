"""All that is needed to send a request again. It holds credentials, so it is only ever stored sealed."""

import io
import json
from dataclasses import dataclass, field
from typing import Any

from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpRequest

from cowscore_django.transport.envelope import FROM_THE_WEB_SERVER

_KEPT = ("REQUEST_METHOD", "QUERY_STRING", "CONTENT_TYPE", "SERVER_PROTOCOL", *FROM_THE_WEB_SERVER)
_LEFT_OUT = ("HTTP_X_AGENT_SESSION_ID", "HTTP_ACCEPT_ENCODING", "HTTP_TRANSFER_ENCODING")


@dataclass(repr=False)
class Recording:
    """Its JSON is stored data: a new field needs a default."""

    meta: dict[str, str]
    scheme: str
    root: str  # where the host is mounted
    path_info: str
    asgi: bool
    body: bytes
    issued: dict[str, str] = field(default_factory=dict)  # cookies and tokens in the response, by their place in it
    draws: dict[str, list[str]] = field(default_factory=dict)  # what each field's random default gave, in order
    locks: list[str] = field(default_factory=list)  # the cache keys that served as locks
    forbidden: bool = False  # it was answered with 403
    # Once it is promoted, for later steps: the values that were made up afresh, and the columns that came out so.
    replaced: dict[str, str] = field(default_factory=dict)
    promoted_values: list[list[Any]] = field(default_factory=list)

    @classmethod
    def of(cls, request: HttpRequest, body: bytes) -> "Recording":
        meta = {
            name: str(value)
            for name, value in request.META.items()
            if (name.startswith("HTTP_") or name in _KEPT) and name not in _LEFT_OUT
        }
        root = request.path.removesuffix(request.path_info)
        return cls(meta, request.scheme or "http", root, request.path_info, hasattr(request, "scope"), body)

    def to_bytes(self) -> bytes:
        head = {name: value for name, value in vars(self).items() if name != "body"}
        return json.dumps(head).encode() + b"\n" + self.body

    @classmethod
    def from_bytes(cls, data: bytes) -> "Recording":
        head, _, body = data.partition(b"\n")
        return cls(**json.loads(head), body=body)

    def to_request(self) -> HttpRequest:
        """Of the class that the host had then, since its code may read `scope` or `environ`."""
        meta = self.meta | {"CONTENT_LENGTH": str(len(self.body))}
        request = self._asgi_request(meta) if self.asgi else self._wsgi_request(meta)
        request.path, request.path_info = self.root + self.path_info, self.path_info
        # Unless it failed the check when it was recorded. Its token may belong to a login that has been made afresh.
        vars(request)["_dont_enforce_csrf_checks"] = not self.forbidden
        return request

    def _wsgi_request(self, meta: dict[str, str]) -> HttpRequest:
        path = self.path_info.encode().decode("latin-1")
        stream = io.BytesIO(self.body)
        return WSGIRequest({**meta, "PATH_INFO": path, "wsgi.input": stream, "wsgi.url_scheme": self.scheme})

    def _asgi_request(self, meta: dict[str, str]) -> HttpRequest:
        headers = [
            (name.removeprefix("HTTP_").lower().replace("_", "-").encode(), value.encode("latin-1", "replace"))
            for name, value in meta.items()
            if name.startswith(("HTTP_", "CONTENT_"))
        ]
        scope = {
            "type": "http",
            "method": meta["REQUEST_METHOD"],
            "scheme": self.scheme,
            "root_path": self.root,
            "path": self.root + self.path_info,
            "query_string": meta.get("QUERY_STRING", "").encode(),
            "headers": headers,
        }
        request = ASGIRequest(scope, io.BytesIO(self.body))
        request.META.update(meta)
        return request
