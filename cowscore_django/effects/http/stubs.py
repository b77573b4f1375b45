"""Answer a request with a stub. The client still builds the request and parses the answer; only the network is gone."""

import asyncio
import copy
import io
from contextlib import suppress
from http import client as http
from typing import Any

from cowscore_django.context import Active
from cowscore_django.effects.http.rules import Stub, hold, stub_for
from cowscore_django.hooks import Function


class Exchange:
    """The server's end of one request: it is fed the client's bytes, holds the request, and has the answer."""

    def __init__(self, active: Active, url: str, stub: Stub) -> None:
        import h11

        self.active, self.url, self.stub = active, url, stub
        self.method = ""
        self.complete = False
        self._parser = h11.Connection(h11.SERVER)
        self._headers: list[tuple[bytes, bytes]] = []
        self._body = bytearray()

    def feed(self, data: bytes) -> None:
        import h11

        if data:
            self._parser.receive_data(bytes(data))
        while not self.complete and (event := self._parser.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.Request):
                self.method, self._headers = event.method.decode(), event.headers.raw_items()
            elif isinstance(event, h11.Data):
                self._body += event.data
            else:
                self.complete = True
                hold(self.active, self.method, self.url, self._headers, bytes(self._body))

    def answer(self) -> bytes:
        head = [f"HTTP/1.1 {self.stub.status} {http.responses.get(self.stub.status, 'Stub')}", "Connection: close"]
        head += [f"{name}: {value}" for name, value in self.stub.headers.items()]
        return "\r\n".join([*head, "", ""]).encode() + (b"" if self.method == "HEAD" else self.stub.body)


class _Socket:
    """As much of a socket as `http.client` uses."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self.sendall = exchange.feed

    def makefile(self, *args: Any, **kwargs: Any) -> io.BytesIO:
        return io.BytesIO(self._exchange.answer())

    def settimeout(self, seconds: object) -> None:
        pass

    def close(self) -> None:
        pass


def http_client(exchange: Exchange, module: Any, send: Function, connection: Any, /, *args: Any, **kwargs: Any) -> Any:
    if connection.sock:
        connection.sock.close()
    connection.sock = _Socket(exchange)  # for one request, since the answer closes it
    return send(connection, *args, **kwargs)


def urllib3(exchange: Exchange, module: Any, send: Function, pool: Any, /, *args: Any, **kwargs: Any) -> Any:
    """On a throwaway copy of the pool, which production shares. Its connection needs no name lookup and no TLS."""

    def connection(timeout: object = None) -> Any:
        made = module.HTTPConnection(pool.host, pool.port)
        made.default_port = 443 if pool.scheme == "https" else 80
        return made

    own = copy.copy(pool)
    own._get_conn, own._put_conn, own._validate_conn = connection, lambda made: None, lambda made: None
    own._prepare_proxy = lambda made: None
    return send(own, *args, **kwargs)


def httpx(exchange: Exchange, module: Any, send: Function, transport: Any, /, request: Any) -> Any:
    hold(exchange.active, request.method, exchange.url, request.headers.raw, request.read())
    stub = exchange.stub
    return module.Response(stub.status, headers=stub.headers, stream=module.ByteStream(stub.body))


async def httpx_async(exchange: Exchange, module: Any, send: Function, transport: Any, /, request: Any) -> Any:
    await request.aread()
    return httpx(exchange, module, send, transport, request)


async def aiohttp(active: Active, connect: Function, connector: Any, /, req: Any, *args: Any, **kwargs: Any) -> Any:
    from aiohttp.connector import Connection

    stub = stub_for(str(req.url))
    if stub is None:
        return await connect(connector, req, *args, **kwargs)
    protocol = connector._factory()
    protocol.connection_made(_Transport(Exchange(active, str(req.url), stub), protocol))
    return Connection(connector, req.connection_key, protocol, asyncio.get_running_loop())


class _Transport(asyncio.Transport):
    def __init__(self, exchange: Exchange, protocol: asyncio.Protocol) -> None:
        super().__init__()
        self._exchange, self._protocol, self._closed = exchange, protocol, False

    def write(self, data: Any) -> None:
        if not self._exchange.complete:
            self._exchange.feed(data)
            if self._exchange.complete:
                asyncio.get_running_loop().call_soon(self._protocol.data_received, self._exchange.answer())

    def is_closing(self) -> bool:
        return self._closed

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            with suppress(RuntimeError):  # the loop has ended
                asyncio.get_running_loop().call_soon(self._protocol.connection_lost, None)

    abort = close
