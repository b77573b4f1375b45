"""A refusal as a page, for a person whose browser is or was recording."""

from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.http import escape_leading_slashes, url_has_allowed_host_and_scheme

from cowscore_django.api.browser import banner, cookie
from cowscore_django.errors import CowscoreError


def is_wanted(request: HttpRequest) -> bool:
    headers = request.headers
    return (
        "text/html" in headers.get("Accept", "")
        and headers.get("Sec-Fetch-Dest") in ("document", None)
        and "Sec-Purpose" not in headers  # a prefetch, which nobody may ever see
        and apps.is_installed("django.contrib.admin")
    )


def show(request: HttpRequest, response: HttpResponse, error: CowscoreError, session_id: UUID | None) -> None:
    """
    Put the page in `response`. Without a `session_id`, the browser is no longer in the page's recording.

    After a refused write the cookie stays, because Reload would send that write again. It goes only when the person
    has asked for a page, and reads here that the next one will be real.
    """
    try:
        recording = banner.describe(session_id) if session_id else None
    except DatabaseError:
        return
    reads, has_ended = request.method == "GET", not (recording and recording["is_open"])
    leaves = bool(reads and has_ended and session_id)
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, request.headers.get("Host")):
        referrer = ""
    shown = {
        "detail": str(error),
        "recording": None if leaves else recording,
        "has_ended": has_ended,
        "leaves": leaves,
        "reads": reads,
        "onward": escape_leading_slashes(request.get_full_path()) if reads and has_ended else referrer,
    }
    response.content = render_to_string("cowscore/admin/refusal.html", shown)
    response["Content-Type"], response["X-Frame-Options"] = "text/html; charset=utf-8", "DENY"
    if leaves:
        cookie.clear_cookie(response)
        # In a browser without scripts, this is what stops the forms in its other tabs.
        response.delete_cookie(settings.CSRF_COOKIE_NAME, settings.CSRF_COOKIE_PATH, settings.CSRF_COOKIE_DOMAIN)
