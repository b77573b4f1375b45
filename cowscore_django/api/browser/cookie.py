"""The signed cookie through which a person's browser joins a session."""

from uuid import UUID

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from cowscore_django.api.browser import login, marks
from cowscore_django.errors import BadRequest
from cowscore_django.models import Session

NAME = "cowscore_session"


def set_cookie(response: HttpResponseBase, session: Session) -> None:
    # It has no expiry: were it to lapse, the person's next click would land on the real data without a word.
    response.set_signed_cookie(
        NAME,
        str(session.pk),
        salt=NAME,
        domain=settings.SESSION_COOKIE_DOMAIN,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    domain, secure = settings.SESSION_COOKIE_DOMAIN, settings.SESSION_COOKIE_SECURE
    response.set_cookie(marks.NAME, str(session.pk), domain=domain, secure=secure, samesite="Lax")


def clear_cookie(response: HttpResponseBase) -> None:
    for name in (NAME, marks.NAME):
        response.delete_cookie(name, domain=settings.SESSION_COOKIE_DOMAIN, samesite="Lax")
    login.forget(response)


def session_id(request: HttpRequest) -> UUID | None:
    """None without a cookie, or with one that is not ours."""
    value = request.get_signed_cookie(NAME, default=None, salt=NAME)
    return UUID(value) if value else None


def named(request: HttpRequest) -> UUID | None:
    found = session_id(request)
    if found is None and request.COOKIES.get(NAME):
        raise BadRequest("The recording cookie is not valid, and has been cleared. Nothing of this request was run.")
    return found
