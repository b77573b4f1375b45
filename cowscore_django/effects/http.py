"""Outbound HTTP: reads and allowed hosts pass; the rest is recorded, and fails as if the network were down.

`http.client` lies under urllib, urllib3, requests and boto3. Each is hooked above it too, where the body is known and
before the client's own retries and their sleeps.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from inspect import iscoroutinefunction
from typing import Any
from urllib.parse import urlsplit

from cowscore_django.conf import config
from cowscore_django.context import Active
from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.record import record
from cowscore_django.hooks import call_outside, divert, on_import

_READS = ("GET", "HEAD", "OPTIONS")
_LONGEST_BODY = 100_000
_recorded: ContextVar[bool] = ContextVar("cowscore_http_recorded", default=False)  # by a layer further up


@dataclass(frozen=True)
class Call:
    method: str
    url: str
    body: object
    error: Callable[[str], Exception]  # the client's own connection error


class HttpAdapter(Adapter):
    kind = "http"
    name = "http"

    def install(self) -> None:
        clients: dict[str, tuple[str, str, Callable[..., Call]]] = {
            "http.client": ("HTTPConnection", "putrequest", _http_client),
            "urllib.request": ("AbstractHTTPHandler", "do_open", _urllib),
            "urllib3.connectionpool": ("HTTPConnectionPool", "urlopen", _urllib3),
            "requests.adapters": ("HTTPAdapter", "send", _requests),
            "botocore.endpoint": ("Endpoint", "make_request", _botocore),
            "aiohttp.client": ("ClientSession", "_request", _aiohttp),
        }
        for name, client in clients.items():
            on_import(name, partial(_guard, *client))
        for name in ("httpx", "httpx2"):
            on_import(name, _guard_httpx)
        on_import("botocore.credentials", _let_credentials_pass)


def _guard(owner: str, name: str, describe: Callable[..., Call], module: Any) -> None:
    def inside(active: Active, send: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        token = _recorded.set(_admit(active, describe(module, *args, **kwargs)))
        try:
            return send(*args, **kwargs)
        finally:
            _recorded.reset(token)

    async def inside_async(active: Active, send: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        _admit(active, describe(module, *args, **kwargs))
        return await send(*args, **kwargs)

    cls = getattr(module, owner)
    divert(cls, name, inside_async if iscoroutinefunction(getattr(cls, name)) else inside)


def _admit(active: Active, call: Call) -> bool:
    """Raise unless the call may go out. Returns whether it is in the journal."""
    method = call.method.upper()
    if method in _READS:
        return False
    parts = urlsplit(call.url)
    host = parts.hostname or ""
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()
    allowed = _allowed(host, parts.port or (443 if parts.scheme == "https" else 80))
    if not (allowed and _recorded.get()):
        url = active.draft.masker.prose(address.partition("?")[0]) + _query(active, parts.query)
        state = "sent" if allowed else "blocked"
        record(active, "http", state, f"{method} {url}", method=method, url=url, body=_body(call.body))
    if not allowed:
        active.blocked_calls += 1
        raise call.error(f"cowscore blocks {method} to {host} in a session; see 'http_allow' in COWSCORE['EFFECTS']")
    return True


def _allowed(host: str, port: int) -> bool:
    name = f"[{host}]" if ":" in host else host
    return any(
        fnmatchcase(candidate, pattern.lower().replace("[", "[[]"))
        for pattern in config().effects.get("http_allow", ())
        for candidate in (name, f"{name}:{port}")
    )


def _query(active: Active, query: str) -> str:
    return "?" + "&".join(active.draft.masker.prose(pair) for pair in query.split("&")) if query else ""


def _body(body: object) -> Any:
    if not body or not isinstance(body, str | bytes | bytearray):
        return None  # reading a stream would use it up
    if len(body) <= _LONGEST_BODY:
        with suppress(ValueError, RecursionError):
            return json.loads(body)
        with suppress(UnicodeDecodeError):
            return body if isinstance(body, str) else body.decode()
    return f"{len(body):,} bytes"


def _url(scheme: str, host: str, port: int | None, target: str) -> str:
    if not target.startswith("/") and "://" in target:  # through a proxy
        return target
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    return f"{scheme}://{host}{'' if port in (None, 80, 443) else f':{port}'}{target}"


def _http_client(module: Any, connection: Any, /, method: str, url: str, *_: Any, **__: Any) -> Call:
    def error(message: str) -> Exception:
        connection.close()
        return ConnectionRefusedError(message)

    host, port = connection.host, connection.port
    if connection._tunnel_host:
        host, port = connection._tunnel_host, connection._tunnel_port
    return Call(method, _url("https" if connection.default_port == 443 else "http", host, port, url), None, error)


def _urllib(module: Any, handler: Any, /, http_class: Any, req: Any, **_: Any) -> Call:
    return Call(req.get_method(), req.full_url, req.data, lambda text: module.URLError(ConnectionRefusedError(text)))


def _urllib3(module: Any, pool: Any, /, method: str, url: str, body: object = None, *_: Any, **__: Any) -> Call:
    def error(message: str) -> Any:
        return module.MaxRetryError(pool, url, module.NewConnectionError(pool, message))

    return Call(method, _url(pool.scheme, pool.host, pool.port, url), body, error)


def _requests(module: Any, adapter: Any, /, request: Any, *_: Any, **__: Any) -> Call:
    return Call(request.method, request.url, request.body, partial(module.ConnectionError, request=request))


def _botocore(module: Any, endpoint: Any, /, operation_model: Any, request_dict: dict[str, Any]) -> Call:
    from botocore.exceptions import EndpointConnectionError

    def error(message: str) -> Any:
        return EndpointConnectionError(endpoint_url=f"{endpoint.host} ({message})")

    return Call(request_dict["method"], request_dict["url"], request_dict["body"], error)


def _httpx(module: Any, transport: Any, /, request: Any) -> Call:
    body = getattr(request, "_content", None)
    return Call(request.method, str(request.url), body, partial(module.ConnectError, request=request))


def _aiohttp(module: Any, session: Any, /, method: str, str_or_url: Any, **options: Any) -> Call:
    body = options.get("data") or (options.get("json") and json.dumps(options["json"], default=str))
    return Call(method, str(session._build_url(str_or_url)), body, module.ClientConnectionError)


def _guard_httpx(module: Any) -> None:
    _guard("HTTPTransport", "handle_request", _httpx, module)
    _guard("AsyncHTTPTransport", "handle_async_request", _httpx, module)


def _let_credentials_pass(module: Any) -> None:
    """AWS hands out a role's credentials on PUT and POST, and the whole process shares them."""
    divert(module.CredentialResolver, "load_credentials", call_outside)
    divert(module.RefreshableCredentials, "_protected_refresh", call_outside)
