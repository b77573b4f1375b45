"""Outbound HTTP. A stub answers, or a read or an allowed host passes. The rest fails as if the network were down."""

import pickle

from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.http import clients

_SECONDS = 30


class HttpAdapter(Adapter):
    kind = "http"
    name = "http"

    def install(self) -> None:
        clients.install()

    def release(self, payload: bytes) -> None:
        """Deliver a request that a stub answered. If the service refuses it, it stays in the outbox."""
        import httpx

        kept = pickle.loads(payload)
        request = httpx.Request(kept["method"], kept["url"], headers=kept["headers"], content=kept["body"])
        with httpx.Client(timeout=_SECONDS) as client:
            response = client.send(request)
        if response.is_error:
            response.raise_for_status()
