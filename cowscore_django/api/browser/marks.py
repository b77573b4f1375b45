"""
Cookies are shared by a browser's tabs, so after Finish a page that still shows the banner would write to the real data.
Its script, static/cowscore/recording.js, therefore marks what it sends with the recording's id, in the query string.
"""

import re

from django.http import HttpRequest

NAME = "cowscore_page"  # also a cookie, from which the script can tell that its recording has ended
_MARK = re.compile(rf"(?:^|(?<=\?)|&){NAME}=([0-9a-f-]*)")
_KEY = "cowscore.page"


def take(request: HttpRequest) -> str | None:
    """The recording that the request's page belongs to. The host never sees the mark."""
    meta = request.META
    if "HTTP_REFERER" in meta and NAME in meta["HTTP_REFERER"]:
        meta["HTTP_REFERER"] = _MARK.sub("", meta["HTTP_REFERER"]).removesuffix("?")
        vars(request).pop("headers", None)  # a cached view of META
    if found := _MARK.search(meta.get("QUERY_STRING", "")):
        meta[_KEY], meta["QUERY_STRING"] = found[1], _MARK.sub("", meta["QUERY_STRING"]).removeprefix("&")
        vars(request).pop("GET", None)
        for name in meta.keys() & {"RAW_URI", "REQUEST_URI"}:
            meta[name] = request.get_full_path()
        if hasattr(request, "scope"):
            request.scope = {**request.scope, "query_string": meta["QUERY_STRING"].encode()}
    return meta.get(_KEY)
