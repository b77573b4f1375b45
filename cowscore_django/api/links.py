"""
Keep a client that joined by URL prefix inside its session, as a reverse proxy would: links get the prefix on their way
out and lose it on their way in. A script prefix would miss hard-coded links, and end up in the URLs that a host stores.
"""

import re
from urllib.parse import quote

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase

_ATTRIBUTE = r"""\b(?:href|action|formaction|hx-(?:get|post|put|patch|delete)|data-[\w-]*url)\s*=\s*["']"""
_JSON_LINK = r'"(?:\w*(?:url|uri|href|link|Url|Uri|Href|Link)|next|prev|previous|first|last|self|location)"\s*:\s*"'


class Links:
    def __init__(self, request: HttpRequest, prefix: str) -> None:
        self._prefix = prefix
        self._root = request.path.removesuffix(request.path_info)  # where the host is mounted
        try:
            self._origin = rf"(?:https?:)?//{re.escape(request.get_host())}"
        except DisallowedHost:  # which the host will refuse by itself
            self._origin = "(?!)"

    def strip_request(self, request: HttpRequest) -> None:
        request.META.pop("HTTP_ACCEPT_ENCODING", None)  # we have to read the response
        for name in ("QUERY_STRING", "HTTP_REFERER"):
            if name in request.META:
                request.META[name] = self.strip(request.META[name].encode("utf-8", "surrogateescape")).decode(
                    "utf-8", "surrogateescape"
                )
        for cached in ("GET", "headers"):
            request.__dict__.pop(cached, None)
        if hasattr(request, "scope"):
            request.scope = {**request.scope, "query_string": self.strip(request.scope.get("query_string", b""))}

    def strip(self, data: bytes) -> bytes:
        return data.replace(self._prefix.encode(), b"").replace(quote(self._prefix, safe="").encode(), b"")

    def add_to(self, response: HttpResponseBase) -> None:
        for name, lead in (("Location", "^"), ("Content-Location", "^"), ("HX-Redirect", "^"), ("Link", "<")):
            if name in response:
                response[name] = self._add(f"{lead}(?:{self._origin})?", response[name])
        kind = response.get("Content-Type", "")
        if not isinstance(response, HttpResponse) or "Content-Encoding" in response:
            return
        if "html" in kind:
            lead = f"{_ATTRIBUTE}(?:{self._origin})?"
        elif "json" in kind:
            lead = f'(?:"{self._origin}|{_JSON_LINK})'
        else:
            return
        response.content = self._add(lead, response.content.decode("latin-1")).encode("latin-1")
        if "Content-Length" in response:
            response["Content-Length"] = len(response.content)

    def _add(self, lead: str, text: str) -> str:
        pattern = f"{lead}{re.escape(self._root)}(?=/(?!/))(?!{re.escape(self._prefix)})"
        return re.sub(pattern, lambda match: match[0] + self._prefix, text)
