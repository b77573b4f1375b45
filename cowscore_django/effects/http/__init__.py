"""Outbound HTTP. A stub answers, or a read or an allowed host passes. The rest fails as if the network were down."""

import pickle
from typing import Any
from urllib.parse import urlsplit

from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.http import clients
from cowscore_django.effects.record import text_or_hash

_SECONDS = 30
_OF_THE_CLIENT = {"user-agent", "accept-encoding", "date", "traceparent", "tracestate", "sentry-trace", "baggage"}


class HttpAdapter(Adapter):
    kind = "http"
    name = "http"

    def install(self) -> None:
        clients.install()

    def content(self, payload: bytes) -> dict[str, Any]:
        kept = pickle.loads(payload)
        headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in kept["headers"]}
        url = urlsplit(kept["url"])
        address = {"to": f"{kept['method']} {url.scheme}://{url.netloc}", "path": url.path, "query": url.query}
        return address | {
            "headers": {n: headers[n] for n in headers.keys() - _OF_THE_CLIENT},
            "body": text_or_hash(kept["body"]),
        }

    def release(self, payload: bytes) -> None:
        """Deliver a request that a stub answered. If the service refuses it, it stays in the outbox."""
        import httpx

        kept = pickle.loads(payload)
        request = httpx.Request(kept["method"], kept["url"], headers=kept["headers"], content=kept["body"])
        with httpx.Client(timeout=_SECONDS) as client:
            response = client.send(request)
        if response.is_error:
            response.raise_for_status()
