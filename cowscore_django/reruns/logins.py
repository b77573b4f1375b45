"""
Send a recorded request as a given user, in a re-run that is never committed: a reference as the attempt's user, or as
its own once its login has expired.
"""

from dataclasses import dataclass, field
from importlib import import_module

from django.apps import apps
from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest

from cowscore_django.redaction import is_secret_name
from cowscore_django.reruns.recording import Recording


@dataclass(frozen=True)
class Login:
    user: str  # the key of the host's user; empty if only the headers are known
    headers: dict[str, str] = field(default_factory=dict, repr=False)  # that user's credentials, as in META


def credentials(recording: Recording) -> dict[str, str]:
    """The headers with which the request authenticates, other than cookies."""
    named = {
        f"HTTP_{n.strip().upper().replace('-', '_')}" for n in recording.meta.get("HTTP_X_COWSCORE_MASK", "").split(",")
    }
    return {
        name: value
        for name, value in recording.meta.items()
        if name.startswith("HTTP_") and name not in ("HTTP_COOKIE", settings.CSRF_HEADER_NAME)
        if name in named or is_secret_name(name.removeprefix("HTTP_").lower().replace("_", "-"))
    }


def sign_in(request: HttpRequest, login: Login, cookies: dict[str, str]) -> None:
    """Call it inside the operation. `cookies` keeps the session's cookie from one request of a run to the next."""
    if login.headers or not login.user or not apps.is_installed("django.contrib.auth"):
        return
    if (user := auth.get_user_model()._default_manager.filter(pk=login.user).first()) is None:
        return
    vars(request)["_force_auth_user"] = user  # Django REST framework's, whatever its authentication classes
    name = settings.SESSION_COOKIE_NAME
    if name not in cookies and any("session" in path.lower() for path in settings.MIDDLEWARE):
        store = import_module(settings.SESSION_ENGINE).SessionStore()
        backends = (path for path in settings.AUTHENTICATION_BACKENDS if _finds(auth.load_backend(path), user.pk))
        store[auth.SESSION_KEY], store[auth.BACKEND_SESSION_KEY] = login.user, next(backends, "")
        store[auth.HASH_SESSION_KEY] = user.get_session_auth_hash()
        store.save()
        cookies[name] = store.session_key
    request.COOKIES |= cookies
    request.META["HTTP_COOKIE"] = "; ".join(f"{name}={value}" for name, value in request.COOKIES.items())


def _finds(backend: object, key: object) -> bool:
    get_user = getattr(backend, "get_user", None)
    return bool(get_user and get_user(key))
