"""Sockets. Connecting raises an audit event, but a send on a pooled connection does not, so sends are patched."""

import os
import socket
import ssl
import time
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from typing import Any
from weakref import WeakSet

from cowscore_django.context import current
from cowscore_django.effects.gate import files, rules
from cowscore_django.hooks import Function, patch

# An adapter's client may send more later, such as TLS's goodbye when a streamed response is closed.
_claimed: "WeakSet[socket.socket]" = WeakSet()
# The inode behind each file descriptor that this process connected. It tells a client's socket from the web server's
# own, and survives the wrapping that TLS and gevent do.
_outbound: dict[int, int] = {}


def install() -> None:
    for name in ("send", "sendall", "sendfile"):
        patch(socket.socket, name, _watch_sends)
    for name in ("send", "write"):
        patch(ssl.SSLSocket, name, _watch_sends)


def _watch_sends(original: Function) -> Function:
    def send(sock: socket.socket, /, *args: Any, **kwargs: Any) -> Any:
        if rules.watching():
            _sending(sock)
        return original(sock, *args, **kwargs)

    return send


def _connecting(sock: socket.socket, address: Any) -> None:
    with suppress(OSError):
        _outbound[sock.fileno()] = os.fstat(sock.fileno()).st_ino
    if sock.type == socket.SOCK_STREAM and rules.watching() and not rules.is_claimed():
        admit(address)


def _sending_to(sock: socket.socket, address: Any) -> None:
    if rules.watching():
        if address is None:
            _sending(sock)
        elif not rules.is_claimed():
            admit(address)


def _sending(sock: socket.socket) -> None:
    if rules.is_claimed():
        with suppress(TypeError):  # a bare `_socket.socket` takes no weak reference
            _claimed.add(sock)
        return
    try:
        address = sock.getpeername()
        passes = sock in _claimed if current() else _outbound.get(sock.fileno()) != os.fstat(sock.fileno()).st_ino
    except OSError:  # not connected, so the send fails by itself
        return
    if address and not passes:  # a socket pair, such as the one that wakes an event loop, has no address
        admit(address)


def admit(address: Any, what: str = "a connection to") -> None:
    if isinstance(address, tuple):
        host, port = str(address[0]), address[1]
        entry = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        rules.admit("socket", f"{what} {entry}", entry, partial(_allows, host, port))
    else:
        path = os.fsdecode(address).replace("\0", "@")
        rules.admit("socket", f"{what} {path}", path, partial(files.covers, path))


def _allows(host: str, port: object, entry: str) -> bool:
    name, colon, allowed_port = entry.rpartition(":")
    if not (colon and allowed_port in (str(port), "*")):
        return False
    name, minute = name.strip("[]").lower(), int(time.monotonic() // 60)
    return fnmatchcase(host.lower(), name) or not _addresses(name, minute).isdisjoint(_addresses(host, minute))


@lru_cache(maxsize=256)
def _addresses(name: str, minute: int) -> frozenset[object]:
    """A socket knows only its peer's address, and the setting usually has a name."""
    try:
        return frozenset(found[4][0] for found in socket.getaddrinfo(name, None)) if "*" not in name else frozenset()
    except (OSError, UnicodeError):
        return frozenset()


EVENTS: dict[str, Function] = {
    "socket.connect": _connecting,
    "socket.sendto": _sending_to,
    "socket.sendmsg": _sending_to,
}
