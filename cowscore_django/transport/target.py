"""The host that a run is aimed at, and the headers that the agent never sees."""

import os
import re
import ssl
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import quote, urlsplit

from cowscore_django.errors import BadRequest
from cowscore_django.redaction import is_secret_name
from cowscore_django.references.target import SESSION_HEADER
from cowscore_django.suites.entries import HEADER_NAME

MASK_HEADER = "X-Cowscore-Mask"  # names the headers whose values the journal must not keep

_VARIABLE = re.compile(r"(?<![^\s=])\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})(?![^\s;])")
_PUBLIC = re.compile(r"accept(-language)?|content-type|host|user-agent|x-forwarded-proto", re.IGNORECASE)
_RESERVED = {SESSION_HEADER.lower(), "content-length", "transfer-encoding", "connection"}


@dataclass(frozen=True)
class Target:
    scheme: str
    netloc: str
    path: str  # without a trailing slash
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: frozenset[str] = field(default=frozenset(), repr=False)

    @classmethod
    def parse(cls, base_url: str, headers: Iterable[str] = ()) -> "Target":
        """Each header is "Name: value", where a word `$NAME` is read from the environment."""
        try:
            url = urlsplit(base_url.strip())
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
            netloc = url.netloc.encode("idna").decode().lower()
        except ValueError:
            usable = False
        if not usable or url.query or url.fragment or re.search(r"[\x00-\x20\x7f]", netloc):
            raise BadRequest("The base URL must look like http://127.0.0.1:8000, with no query.")
        if "@" in netloc:
            raise BadRequest("The base URL is stored, so it may hold no credentials. Pass them with --header.")
        resolved: dict[str, str] = {}
        secrets: set[str] = set()
        for header in headers:
            name, template = split_header(header)
            resolved[name] = _resolve(name, template, secrets)
        netloc = netloc.removesuffix(":443" if url.scheme == "https" else ":80")
        return cls(url.scheme, netloc, quote(url.path.rstrip("/"), safe="/%:@"), resolved, frozenset(secrets))

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.netloc}"

    @property
    def url(self) -> str:
        return self.origin + self.path

    @property
    def sent_headers(self) -> dict[str, str]:
        masked = ", ".join(name for name in self.headers if not _PUBLIC.fullmatch(name))
        return {**self.headers, MASK_HEADER: masked} if masked else dict(self.headers)

    def connection(self, timeout: float) -> HTTPConnection:
        """Not yet connected. http.client sends a request as given: no proxy, cookie jar, redirect or decoding."""
        if self.scheme == "https":
            return HTTPSConnection(self.netloc, timeout=timeout, context=_tls())
        return HTTPConnection(self.netloc, timeout=timeout)


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def split_header(header: str) -> tuple[str, str]:
    name, colon, value = header.partition(":")
    if not colon or not HEADER_NAME.fullmatch(name := name.strip()):
        raise BadRequest("A header must look like 'Name: value'.")  # what was given may be a bare credential
    if name.lower().replace("_", "-") in _RESERVED:
        raise BadRequest(f"The header {name} is set by the runner, and cannot be given.")
    return name, value.strip()


def _resolve(name: str, template: str, secrets: set[str]) -> str:
    def read(match: re.Match[str]) -> str:
        variable = match[1] or match[2]
        if not (value := os.environ.get(variable, "").strip()):
            raise BadRequest(f"The header {name} reads ${variable}, which is not set in the environment.")
        secrets.update((value, value.split()[-1]))
        return value

    value = _VARIABLE.sub(read, template)
    if not re.fullmatch(r"[\t\x20-\x7e\xa0-\xff]*", value):
        raise BadRequest(f"The header {name} holds a line break, or another character that HTTP cannot carry.")
    if value and is_secret_name(name):
        secrets.update((value, value.split()[-1]))
    return value
