"""What the forwarder changes in a request on its way to the host, and in the response on its way back."""

import re
import zlib
from dataclasses import dataclass
from urllib.parse import quote, unquote

from cowscore_django.conf import config
from cowscore_django.errors import BadRequest, OffLimits
from cowscore_django.transport.headers import SESSION_HEADER
from cowscore_django.transport.http import BODY_BYTES
from cowscore_django.transport.target import Target

Headers = list[tuple[str, str]]

_HOP_BY_HOP = {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "content-length"}
_RESERVED_HEADERS = re.compile(
    r"host|expect|accept-encoding|forwarded|x-(forwarded|original|rewrite|cowscore)-.*|x-script-name|script-name"
    rf"|proxy-.*|{SESSION_HEADER.lower()}"
)
_TEXT = re.compile(r"text/|application/([\w.-]+\+)?(json|xml|yaml|x-ndjson|javascript|vnd\.oai\.openapi)", re.I)
_COOKIE_SCOPE = re.compile(r";\s*(domain=[^;]*|secure\s*(?=;|$))", re.I)


@dataclass
class HttpMessage:
    headers: Headers
    body: bytes
    status: int = 0

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name.lower()), "")

    def without(self, *names: str) -> Headers:
        return [(name, value) for name, value in self.headers if name.lower() not in names]

    @property
    def is_text(self) -> bool:
        """A file passes byte for byte, whatever is in it."""
        packed = self.header("Content-Encoding").lower() not in ("", "identity")
        file = "filename" in self.header("Content-Disposition") or self.header("Content-Range")
        return bool(_TEXT.match(self.header("Content-Type"))) and not packed and not file


class Rewriter:
    def __init__(self, target: Target, port: int, session_id: str) -> None:
        self._target = target
        self._url = f"http://127.0.0.1:{port}"
        self._added = [*target.sent_headers.items(), (SESSION_HEADER, session_id)]
        self._own = _origin_pattern([f"127.0.0.1:{port}", f"localhost:{port}"])
        self._hosts = _origin_pattern([target.netloc, *(v for k, v in target.headers.items() if k.lower() == "host")])

    def path(self, asked: str) -> str:
        """Raises for a path that would leave the session."""
        if own := self._own.match(asked.encode("latin-1")):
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
        prefix = config().url_prefix
        if f"/{'/'.join(segments)}/".startswith((prefix, unquote(base) + prefix)):
            raise OffLimits("An agent cannot use cowscore's own API.")
        return full

    def request(self, request: HttpMessage) -> HttpMessage:
        given = {name.lower() for name in self._target.headers}
        headers = [("Accept-Encoding", "identity")]
        for name, value in request.headers:
            plain = name.lower().replace("_", "-")  # WSGI cannot tell the two spellings apart
            if plain == "cookie":
                value = ";".join(part for part in value.split(";") if not part.strip().startswith("cowscore")).strip()
            if plain not in given and plain not in _HOP_BY_HOP and not _RESERVED_HEADERS.fullmatch(plain):
                headers.append((name, self.to_host_urls(re.sub(r"[\r\n]+\s*", " ", value).strip(" \t"))))
        body = _replace_origin(self._own, self._target.origin, request.body) if request.is_text else request.body
        return HttpMessage(headers + self._added, body)

    def response(self, response: HttpMessage) -> HttpMessage:
        response = _decompress(response)
        headers = []
        for name, value in response.without(*_HOP_BY_HOP):
            if name.lower() == "set-cookie":
                value = _COOKIE_SCOPE.sub("", value)
            elif name.lower() == "location" and value.startswith(f"//{self._target.netloc}/"):
                value = f"http:{value}"
            headers.append((name, _replace_origin(self._hosts, self._url, value.encode("latin-1")).decode("latin-1")))
        body = _replace_origin(self._hosts, self._url, response.body) if response.is_text else response.body
        return HttpMessage(headers, body, response.status)

    def to_host_urls(self, text: str) -> str:
        """The agent's text, with the host's address in place of the trial's."""
        return _replace_origin(self._own, self._target.origin, text.encode(errors="replace")).decode()


def _origin_pattern(netlocs: list[str]) -> re.Pattern[bytes]:
    """Either scheme, since a host behind a proxy often guesses wrong; JSON may escape the slashes."""
    names = "|".join(map(re.escape, netlocs))
    return re.compile(rf"https?:(//|\\/\\/)(?:{names})(?::(?:80|443))?(?![\w@-]|[.:]\w)".encode(), re.I)


def _replace_origin(pattern: re.Pattern[bytes], origin: str, data: bytes) -> bytes:
    return pattern.sub(lambda match: origin.encode().replace(b"//", match[1]), data)


def _decompress(response: HttpMessage) -> HttpMessage:
    """Some hosts compress though we ask them not to, and their links must still be found."""
    if response.header("Content-Encoding").lower() not in ("gzip", "deflate"):
        return response
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        body = inflater.decompress(response.body, BODY_BYTES)
    except zlib.error:
        return response
    unpacked = HttpMessage(response.without("content-encoding"), body, response.status)
    return unpacked if inflater.eof and not inflater.unused_data and unpacked.is_text else response
