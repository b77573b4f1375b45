"""What becomes of one outbound request, whichever client makes it."""

import json
import pickle
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urlsplit

from cowscore_django.capture.callers import app_caller
from cowscore_django.conf import config
from cowscore_django.context import Active, EffectDraft
from cowscore_django.effects.record import HELD, PICKLE, SENT, record
from cowscore_django.protocols.rest import READ_METHODS

_LONGEST_BODY = 100_000
_OF_ONE_CONNECTION = (b"connection", b"content-length", b"expect", b"proxy-authorization", b"transfer-encoding")


@dataclass(frozen=True)
class Call:
    method: str
    url: str
    body: object
    error: Callable[[str], Exception]  # the client's own connection error


@dataclass(frozen=True)
class Stub:
    status: int
    headers: dict[str, str]
    body: bytes


def stub_for(url: str) -> Stub | None:
    """The first entry of EFFECTS["http_stubs"] that matches."""
    for pattern, answer in config().effects.get("http_stubs", {}).items():
        host, slash, path = pattern.partition("/")
        if _matches(url, host) and (not slash or fnmatchcase(urlsplit(url).path or "/", slash + path)):
            body = json.dumps(answer.get("json", {})).encode() if answer.get("status") != 204 else b""
            headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
            return Stub(answer.get("status", 200), headers, body)
    return None


def hold(active: Active, method: str, url: str, headers: Iterable[tuple[Any, Any]], body: bytes) -> None:
    """Keep a request that a stub answers, for promotion."""
    pairs = [[part if isinstance(part, bytes) else str(part).encode("latin-1") for part in pair] for pair in headers]
    pairs = [pair for pair in pairs if pair[0].lower() not in _OF_ONE_CONNECTION]
    active.draft.masker.learn_named({name.decode("latin-1"): value.decode("latin-1") for name, value in pairs})
    kept = {"method": method, "url": url, "headers": pairs, "body": body}
    _record(active, HELD, method, url, body).payload = pickle.dumps(kept, PICKLE)


def admit(active: Active, call: Call, recorded: bool) -> None:
    """Raise unless the call may go out. `recorded`: a layer of the client further up has admitted it already."""
    method = call.method.upper()
    if method in READ_METHODS:
        return
    if not active.rerun and any(_matches(call.url, pattern) for pattern in config().effects.get("http_allow", ())):
        if not recorded:
            _record(active, SENT, method, call.url, call.body)
        return
    remedy = (
        "Add the host to 'http_stubs' in COWSCORE['EFFECTS'] to answer it and send it on promotion, "
        "or to 'http_allow' if it only reads."
    )
    _record(active, "blocked", method, call.url, call.body, caller=app_caller(), remedy=remedy)
    active.blocked_calls += 1
    raise call.error(f"cowscore blocks {method} to {urlsplit(call.url).hostname} in a session. {remedy}")


def _record(active: Active, state: str, method: str, url: str, body: object, **more: str) -> EffectDraft:
    parts, masker = urlsplit(url), active.draft.masker
    shown = masker.prose(parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl())
    if parts.query:
        shown += "?" + "&".join(masker.prose(pair) for pair in parts.query.split("&"))
    return record(active, "http", state, f"{method} {shown}", method=method, url=shown, body=_shown(body), **more)


def _matches(url: str, pattern: str) -> bool:
    parts = urlsplit(url)
    host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    name = f"[{host}]" if ":" in host else host
    return any(fnmatchcase(each, pattern.lower().replace("[", "[[]")) for each in (name, f"{name}:{port}"))


def _shown(body: object) -> Any:
    if not body or not isinstance(body, str | bytes | bytearray):
        return None  # reading a stream would use it up
    if len(body) <= _LONGEST_BODY:
        with suppress(ValueError, RecursionError):
            return json.loads(body)
        with suppress(UnicodeDecodeError):
            return body if isinstance(body, str) else body.decode()
    return f"{len(body):,} bytes"
