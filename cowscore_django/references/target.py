"""Reach the host: over HTTP, or in this process through its whole stack of middleware."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from django.conf import settings

from cowscore_django.errors import BadRequest
from cowscore_django.suites.entries import HEADER_NAME

if TYPE_CHECKING:
    import httpx

SESSION_HEADER = "X-Agent-Session-Id"
ERROR_HEADER = "X-Cowscore-Error"
_TIMEOUT = 120


def client_for(base_url: str | None, headers: Mapping[str, str] | None) -> "httpx.Client":
    """It follows no redirect and heeds no proxy variable: either could take a request out of its session."""
    import httpx

    given = dict(headers or {})
    for name, value in given.items():
        if name.lower() == SESSION_HEADER.lower():
            raise BadRequest(f"{SESSION_HEADER} is set by the replay. Leave it out.")
        if not HEADER_NAME.fullmatch(name) or not (value.isascii() and value.isprintable()):
            raise BadRequest("A header's name or value holds a character that cannot be sent.")
    if base_url is None:
        from django.core.handlers.wsgi import WSGIHandler

        transport = httpx.WSGITransport(WSGIHandler(), raise_app_exceptions=False)
        return httpx.Client(base_url=_own_address(), headers=given, transport=transport, trust_env=False)
    try:
        url = httpx.URL(base_url)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise BadRequest("The base URL should look like http://127.0.0.1:8000.")
    return httpx.Client(base_url=url, headers=given, timeout=_TIMEOUT, transport=httpx.HTTPTransport())


def _own_address() -> str:
    """A name that ALLOWED_HOSTS accepts. Nothing connects to it."""
    host = next((host.lstrip(".") for host in settings.ALLOWED_HOSTS if host != "*"), "localhost")
    return f"{'https' if settings.SECURE_SSL_REDIRECT else 'http'}://{host}"
