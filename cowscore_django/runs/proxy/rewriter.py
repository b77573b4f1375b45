"""What the proxy changes in a request on its way to the host, and in the response on its way back."""

import re
import zlib
from dataclasses import dataclass
from urllib.parse import quote, unquote

from cowscore_django.errors import BadRequest, OffLimits
from cowscore_django.transport.headers import LABEL_HEADER, SESSION_HEADER
from cowscore_django.transport.http import BODY_BYTES
from cowscore_django.transport.target import Target

Headers = list[tuple[str, str]]

_HOP_BY_HOP = {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "content-length"}
# Dropped from an agent's request: they could change its session, its route or the encoding of the response.
_RESERVED_HEADERS = re.compile(
    r"host|expect|accept-encoding|forwarded|x-(forwarded|original|rewrite|cowscore)-.*|x-script-name|script-name"
    rf"|proxy-.*|{SESSION_HEADER.lower()}"
)
_TEXT = re.compile(r"text/|application/([\w.-]+\+)?(json|xml|yaml|x-ndjson|javascript|vnd\.oai\.openapi)", re.I)
# With Domain or Secure, the agent's client would not send a cookie back to http://127.0.0.1.
_COOKIE_SCOPE = re.compile(r";\s*(domain=[^;]*|secure\s*(?=;|$))", re.I)


@dataclass
class HttpMessage:
    """A request or a response. Headers keep their order, case and repeats."""

    headers: Headers
    body: bytes
    status: int = 0

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name.lower()), "")

    def without(self, *names: str) -> Headers:
        return [(name, value) for name, value in self.headers if name.lower() not in names]

    @property
    def is_text(self) -> bool:
        """Whether URLs in the body may be rewritten. A download or a compressed body must pass byte for byte."""
        packed = self.header("Content-Encoding").lower() not in ("", "identity")
        file = "filename" in self.header("Content-Disposition") or self.header("Content-Range")
        return bool(_TEXT.match(self.header("Content-Type"))) and not packed and not file


class Rewriter:
    """Adds the session and the credentials, and swaps the proxy's address and the host's in headers and text."""

    def __init__(self, target: Target, port: int, session_id: str) -> None:
        self._target = target
        self._proxy_url = f"http://127.0.0.1:{port}"
        self._added = [*target.sent_headers.items(), (SESSION_HEADER, session_id)]
        self._proxy_origin = _origin_pattern([f"127.0.0.1:{port}", f"localhost:{port}"])
        # A browser refuses these without Secure, and with it other clients send them only over HTTPS. So we do.
        self._secure_cookies: dict[str, str] = {}
        given_hosts = [value for name, value in target.headers.items() if name.lower() == "host"]
        self._host_origin = _origin_pattern([target.netloc, *given_hosts])

    def path(self, asked: str) -> str:
        """The path to request from the host. Raises if it leads to another host, or to cowscore's own API."""
        if own := self._proxy_origin.match(asked.encode("latin-1")):
            asked = asked[own.end() :] or "/"
        if not asked.startswith("/"):
            raise OffLimits("This address serves one host, and is no proxy.")
        asked = quote(asked, safe="".join(map(chr, range(33, 127))), encoding="latin-1")
        base = self._target.path
        # The host's own links begin with its base path already.
        full = asked if asked.partition("?")[0] == base or asked.startswith(f"{base}/") else base + asked
        segments = [part for part in re.split(r"[/\\]", unquote(full.partition("?")[0])) if part not in ("", ".")]
        if ".." in segments:
            raise BadRequest("A path may not hold '..'.")
        prefix = self._target.url_prefix
        if f"/{'/'.join(segments)}/".startswith((prefix, unquote(base) + prefix)):
            raise OffLimits("An agent cannot use cowscore's own API.")
        return full

    def request(self, request: HttpMessage, label: str = "") -> HttpMessage:
        added = [*self._added, *([(LABEL_HEADER, label)] if label else [])]
        given = {name.lower() for name, _ in added}
        headers, cookies = [("Accept-Encoding", "identity")], None
        for name, value in request.headers:
            plain = name.lower().replace("_", "-")  # WSGI cannot tell the two spellings apart
            value = self.to_host_urls(re.sub(r"[\r\n]+\s*", " ", value).strip(" \t"))
            if plain == "cookie":
                cookies = {**(cookies or {}), **_cookies(value)}
            elif plain not in given and plain not in _HOP_BY_HOP and not _RESERVED_HEADERS.fullmatch(plain):
                headers.append((name, value))
        # The agent keeps cookies of its own, such as the CSRF one, beside those of --header.
        ours = _cookies("; ".join(value for name, value in added if name.lower() == "cookie"))
        if cookies is not None or ours or self._secure_cookies:
            own = {name: text for name, text in (cookies or {}).items() if not name.startswith("cowscore")}
            headers.append(("Cookie", "; ".join((self._secure_cookies | own | ours).values())))
        body = self._to_host(request.body) if request.is_text else request.body
        return HttpMessage(headers + [header for header in added if header[0].lower() != "cookie"], body)

    def response(self, response: HttpMessage) -> HttpMessage:
        response = _decompress(response)
        headers = []
        for name, value in response.without(*_HOP_BY_HOP):
            if name.lower() == "set-cookie" and value.lower().startswith(("__host-", "__secure-")):
                self._secure_cookies |= _cookies(value.partition(";")[0])
                value = re.sub(r";\s*domain=[^;]*", "", value, flags=re.IGNORECASE)
            elif name.lower() == "set-cookie":
                value = _COOKIE_SCOPE.sub("", value)
            elif name.lower() == "location" and value.startswith(f"//{self._target.netloc}/"):
                value = f"http:{value}"
            headers.append((name, self._to_proxy(value.encode("latin-1")).decode("latin-1")))
        body = self._to_proxy(response.body) if response.is_text else response.body
        return HttpMessage(headers, body, response.status)

    def to_host_urls(self, text: str) -> str:
        """Replace the proxy's address in the agent's text with the host's."""
        return self._to_host(text.encode(errors="replace")).decode()

    def _to_host(self, data: bytes) -> bytes:
        return _replace_origin(self._proxy_origin, self._target.origin, data)

    def _to_proxy(self, data: bytes) -> bytes:
        return _replace_origin(self._host_origin, self._proxy_url, data)


def _cookies(header: str) -> dict[str, str]:
    """Each "name=value", by its name."""
    return {part.partition("=")[0]: part for part in map(str.strip, header.split(";")) if part}


def _origin_pattern(netlocs: list[str]) -> re.Pattern[bytes]:
    """
    Match the start of a URL on one of these hosts. Both schemes match, because a host behind a proxy often builds links
    with the wrong one. The slashes may be escaped, as JSON allows.
    """
    names = "|".join(map(re.escape, netlocs))
    return re.compile(rf"https?:(//|\\/\\/)(?:{names})(?::(?:80|443))?(?![\w@-]|[.:]\w)".encode(), re.I)


def _replace_origin(pattern: re.Pattern[bytes], origin: str, data: bytes) -> bytes:
    return pattern.sub(lambda match: origin.encode().replace(b"//", match[1]), data)


def _decompress(response: HttpMessage) -> HttpMessage:
    """Some hosts compress though we ask them not to. Decompress text, so that its links can be rewritten."""
    if response.header("Content-Encoding").lower() not in ("gzip", "deflate"):
        return response
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        body = inflater.decompress(response.body, BODY_BYTES)
    except zlib.error:
        return response
    unpacked = HttpMessage(response.without("content-encoding"), body, response.status)
    return unpacked if inflater.eof and not inflater.unused_data and unpacked.is_text else response
