"""
The banner on the host's HTML pages while a person records a reference. The middleware calls `prepare` before, and
`add_banner` after, each request that joined a session by the cookie.
"""

import gzip
import re
from collections.abc import AsyncIterator
from itertools import chain
from secrets import token_urlsafe
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.urls import NoReverseMatch, reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.html import format_html

from cowscore_django.api.browser import content_policy, login
from cowscore_django.models import Session

_WHOLE_PAGE = re.compile(rb"<(!doctype\s+html|html|body)[\s>]", re.IGNORECASE)
_HEAD = re.compile(
    rb"\A(?:\xef\xbb\xbf)?(?:\s|<!doctype[^>]*>|<html[^>]*>|<!--[^>]*>)*<head(?:\s[^>]*)?>", re.IGNORECASE
)
_WHOLE = ("document", "iframe", "frame")  # values of Sec-Fetch-Dest


def prepare(request: HttpRequest, session_id: UUID | str) -> None:
    """Ask the host for a page that can take the banner: not compressed, and not a 304 for the browser's own copy."""
    for header in ("HTTP_ACCEPT_ENCODING", "HTTP_IF_NONE_MATCH", "HTTP_IF_MODIFIED_SINCE"):
        if request.method in ("GET", "HEAD") or header == "HTTP_ACCEPT_ENCODING":  # on a write, they are conditions
            request.META.pop(header, None)
    login.swap_in(request, session_id)
    vars(request).pop("headers", None)  # a cached view of META


def add_banner(request: HttpRequest, response: HttpResponseBase, session_id: UUID | str) -> HttpResponseBase:
    own_login = login.is_swapped(request, session_id) or settings.SESSION_COOKIE_NAME in response.cookies
    login.swap_out(response, session_id)
    response["Cache-Control"] = "private, no-store"  # the session's data must not outlive the recording in a cache
    if not _is_page(request, response) or not (recording := describe(session_id)):
        return response
    stylesheet, script, nonce = static("cowscore/banner.css"), static("cowscore/recording.js"), token_urlsafe()
    head = format_html('<script src="{}" nonce="{}" data-recording="{}"></script>', script, nonce, session_id)
    shown = {"recording": recording, "stylesheet": stylesheet, "own_login": own_login}
    is_framed = request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame", "embed", "object")
    html = "" if is_framed else render_to_string("cowscore/admin/banner.html", shown)
    # ASCII suits the page's own charset.
    if _insert(request, response, *(text.encode("ascii", "xmlcharrefreplace") for text in (head, html))):
        content_policy.permit(response, _source(request, stylesheet), _source(request, script), nonce)
    return response


def _source(request: HttpRequest, address: str) -> str:
    return urlsplit(request.build_absolute_uri(address))._replace(query="").geturl()


def describe(session_id: UUID | str) -> dict[str, Any] | None:
    """What the form that ends a recording needs. None if this site has no admin."""
    if not apps.is_installed("django.contrib.admin"):
        return None
    try:
        action = reverse("admin:cowscore_recording_finish", args=[session_id], current_app=admin.site.name)
    except NoReverseMatch:
        return None
    form = {"id": session_id, "action": action, "token": token(session_id)}
    found = Session.objects.filter(pk=session_id, status=Session.Status.OPEN, expires_at__gt=timezone.now())
    names = ("task__slug", "frozen_task__prompt", "task__prompt", "task__definition__answer")
    if not (task := found.values_list(*names).first()):
        return form | {"is_open": False}
    return form | {"is_open": True, "slug": task[0], "prompt": task[1] or task[2], "asks": task[3] is not None}


def token(session_id: UUID | str) -> str:
    """Proves that a request to finish comes from a form of ours."""
    return salted_hmac("cowscore.recording", str(session_id), algorithm="sha256").hexdigest()


def _is_page(request: HttpRequest, response: HttpResponseBase) -> bool:
    content_type = response.get("Content-Type", "").lower()
    return (
        content_type.startswith("text/html")
        and not re.search("utf-?(16|32)", content_type)
        and request.method != "HEAD"
        and response.status_code not in (204, 205, 206, *range(300, 400))
        and not response.get("Content-Disposition", "").startswith("attachment")
    )


def _insert(request: HttpRequest, response: HttpResponseBase, script: bytes, banner: bytes) -> bool:
    encoding = response.get("Content-Encoding", "identity")
    destination = request.headers.get("Sec-Fetch-Dest")  # browsers send it only to HTTPS and loopback
    if isinstance(response, StreamingHttpResponse):
        if encoding != "identity" or destination not in (*_WHOLE, None):
            return False
        # A browser puts what follows </html> at the end of the body, so the stream need not be read.
        chunks: Any = response.streaming_content
        last = script + banner
        response.streaming_content = _then(chunks, last) if response.is_async else chain(chunks, [last])
        del response["Content-Length"]
    elif isinstance(response, HttpResponse) and encoding in ("identity", "gzip"):
        page = gzip.decompress(response.content) if encoding == "gzip" else response.content
        if destination not in _WHOLE and not _WHOLE_PAGE.search(page):
            return False  # a fragment, for a script to place
        if head := _HEAD.search(page):  # first, so that no script of the page's keeps the browser's own `fetch`
            page = page[: head.end()] + script + page[head.end() :]
        else:
            banner = script + banner
        end = page.lower().rfind(b"</body>")
        response.content = page + banner if end < 0 else page[:end] + banner + page[end:]
        response["Content-Length"] = len(response.content)
        del response["Content-Encoding"]
    else:
        return False
    del response["ETag"]
    return True


async def _then(chunks: AsyncIterator[bytes], last: bytes) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        yield chunk
    yield last
