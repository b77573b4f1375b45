"""
A login or logout made while recording exists only inside that session. Were its cookie to replace the real one, the
person would be locked out of the pages that end the recording. So it travels under another name.
"""

import re
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

_NAME = "cowscore_login"


def swap_in(request: HttpRequest, session_id: UUID | str) -> None:
    owner, _, value = request.COOKIES.get(_NAME, "").partition(":")
    if owner != str(session_id):
        return
    name = settings.SESSION_COOKIE_NAME
    pairs = [pair for pair in re.split(r";\s*", request.META["HTTP_COOKIE"]) if not pair.startswith(f"{name}=")]
    request.COOKIES.pop(name, None)
    if value:  # empty after a logout
        request.COOKIES[name] = value
        pairs.append(f"{name}={value}")
    request.META["HTTP_COOKIE"] = "; ".join(pairs)


def swap_out(response: HttpResponseBase, session_id: UUID | str) -> None:
    if (login := response.cookies.pop(settings.SESSION_COOKIE_NAME, None)) is not None:
        value, domain = f"{session_id}:{login.value}", settings.SESSION_COOKIE_DOMAIN
        response.set_cookie(_NAME, value, domain=domain, secure=bool(login["secure"]), httponly=True, samesite="Lax")


def forget(response: HttpResponseBase) -> None:
    response.delete_cookie(_NAME, domain=settings.SESSION_COOKIE_DOMAIN)


def is_swapped(request: HttpRequest, session_id: UUID | str) -> bool:
    return request.COOKIES.get(_NAME, "").startswith(f"{session_id}:")
