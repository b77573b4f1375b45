"""
The patches on each HTTP client.

`http.client` lies under urllib, urllib3, requests and boto3. Each is patched above it too, where the body is known and
before the client's own retries and their sleeps.
"""

import json
from collections.abc import Callable
from functools import partial
from inspect import iscoroutinefunction
from typing import Any

from cowscore_django.context import Active
from cowscore_django.effects import gate
from cowscore_django.effects.gate.rules import is_claimed
from cowscore_django.effects.http import stubs
from cowscore_django.effects.http.rules import Call, admit, stub_for
from cowscore_django.hooks import Function, call_outside, divert, on_import


def install() -> None:
    # Module, class, method, how to describe a call of it, and how to answer one with a stub. Without the last, a
    # layer further down answers.
    clients: list[tuple[str, str, str, Callable[..., Call], Function | None]] = [
        ("http.client", "HTTPConnection", "putrequest", _http_client, stubs.http_client),
        ("urllib.request", "AbstractHTTPHandler", "do_open", _urllib, None),
        ("urllib3.connectionpool", "HTTPConnectionPool", "urlopen", _urllib3, stubs.urllib3),
        ("requests.adapters", "HTTPAdapter", "send", _requests, None),
        ("botocore.endpoint", "Endpoint", "make_request", _botocore, None),
        ("aiohttp.client", "ClientSession", "_request", _aiohttp, None),
    ]
    for name in ("httpx", "httpx2"):
        clients.append((name, "HTTPTransport", "handle_request", _httpx, stubs.httpx))
        clients.append((name, "AsyncHTTPTransport", "handle_async_request", _httpx, stubs.httpx_async))
    for name, *how in clients:
        on_import(name, partial(_guard, *how))  # type: ignore[arg-type]
    on_import("http.client", _claim_sockets)
    on_import("aiohttp.connector", lambda module: divert(module.BaseConnector, "connect", stubs.aiohttp))
    on_import("botocore.credentials", _let_credentials_pass)


def _guard(owner: str, name: str, describe: Callable[..., Call], answer: Function | None, module: Any) -> None:
    def choose(active: Active, send: Function, call: Call) -> Function:
        stub = stub_for(call.url)
        if stub is None:
            admit(active, call, recorded=is_claimed())
        return partial(answer, stubs.Exchange(active, call.url, stub), module, send) if stub and answer else send

    def inside(active: Active, send: Function, /, *args: Any, **kwargs: Any) -> Any:
        send = choose(active, send, describe(module, *args, **kwargs))
        with gate.claimed():
            return send(*args, **kwargs)

    async def inside_async(active: Active, send: Function, /, *args: Any, **kwargs: Any) -> Any:
        send = choose(active, send, describe(module, *args, **kwargs))
        with gate.claimed():
            return await send(*args, **kwargs)

    cls = getattr(module, owner)
    divert(cls, name, inside_async if iscoroutinefunction(getattr(cls, name)) else inside)


def _claim_sockets(module: Any) -> None:
    """`putrequest` is where a request is judged, but other methods send it."""
    for name in ("connect", "send"):
        divert(module.HTTPConnection, name, gate.call_claimed)


def _url(scheme: str, host: str, port: int | None, target: str) -> str:
    if not target.startswith("/") and "://" in target:  # through a proxy
        return target
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    usual = 443 if scheme == "https" else 80
    return f"{scheme}://{host}{'' if port in (None, usual) else f':{port}'}{target}"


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


def _let_credentials_pass(module: Any) -> None:
    """AWS hands out a role's credentials on PUT and POST, and the whole process shares them."""
    divert(module.CredentialResolver, "load_credentials", call_outside)
    divert(module.RefreshableCredentials, "_protected_refresh", call_outside)
