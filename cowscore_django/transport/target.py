"""The address of the host that requests go to, and the headers that are added to each of them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import quote, urlsplit

from django.conf import settings

from cowscore_django.conf import config
from cowscore_django.errors import BadRequest
from cowscore_django.redaction import is_secret_name
from cowscore_django.transport.headers import MASK_HEADER, check_name, check_value, expand_variables, split_header

_PUBLIC_HEADER = re.compile(r"accept(-language)?|content-type|host|user-agent|x-forwarded-proto", re.IGNORECASE)


@dataclass(frozen=True)
class Target:
    scheme: str
    netloc: str
    path: str  # without a trailing slash
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: frozenset[str] = field(default=frozenset(), repr=False)  # parts of the headers to hide from the agent
    in_process: bool = False  # requests go to this process's WSGI handler, not over the network
    prefix: str = ""  # the site's URL_PREFIX, if it is not this process's

    @classmethod
    def parse(cls, base_url: str, headers: Iterable[str] = ()) -> "Target":
        """Read --base-url and --header. Each header is "Name: value", where `$NAME` is read from the environment."""
        target = cls(*_split_url(base_url))
        for header in headers:
            name, template = split_header(header)
            value, variables = expand_variables(name, template)
            target = target._with_header(name, value, variables)
        return target

    @classmethod
    def from_values(cls, base_url: str | None, headers: Mapping[str, str] | None) -> "Target":
        """Take the headers' values literally. Without a base URL, requests are served in this process."""
        target = cls(*_own_origin(), "", in_process=True) if base_url is None else cls(*_split_url(base_url))
        for name, value in (headers or {}).items():
            check_name(name)
            if target.in_process and not value.isascii():  # httpx's WSGI transport decodes headers as ASCII
                raise BadRequest(f"The header {name} holds a character that cannot be sent without --base-url.")
            target = target._with_header(name, value)
        return target

    def _with_header(self, name: str, value: str, variables: Iterable[str] = ()) -> "Target":
        check_value(name, value)
        value = value.strip(" \t")
        secrets = [*variables, value] if is_secret_name(name) and value else list(variables)
        last_words = [word for secret in secrets for word in secret.split()[-1:]]  # "abc" of "Token abc"
        return replace(self, headers={**self.headers, name: value}, secrets=self.secrets.union(secrets, last_words))

    @property
    def url_prefix(self) -> str:
        return self.prefix or config().url_prefix

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.netloc}"

    @property
    def url(self) -> str:
        return self.origin + self.path

    @property
    def base_url(self) -> str | None:
        """As `from_values` takes it."""
        return None if self.in_process else self.url

    @property
    def sent_headers(self) -> dict[str, str]:
        """The given headers, and one more that tells the host which of them to mask in the journal."""
        masked = ", ".join(name for name in self.headers if not _PUBLIC_HEADER.fullmatch(name))
        return {**self.headers, MASK_HEADER: masked} if masked else dict(self.headers)


def _split_url(base_url: str) -> tuple[str, str, str]:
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
    netloc = netloc.removesuffix(":443" if url.scheme == "https" else ":80")
    return url.scheme, netloc, quote(url.path.rstrip("/"), safe="/%:@")


def _own_origin() -> tuple[str, str]:
    """A scheme and a host name that this project's settings accept. Nothing connects to them."""
    host = next((host.lstrip(".") for host in settings.ALLOWED_HOSTS if host != "*"), "localhost")
    return "https" if settings.SECURE_SSL_REDIRECT else "http", host
