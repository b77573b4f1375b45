"""Which session a request names, by header, prefix or cookie."""

from dataclasses import dataclass
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest
from django.urls import Resolver404, resolve

from cowscore_django.api.browser import cookie
from cowscore_django.conf import config
from cowscore_django.errors import BadRequest, OffLimits
from cowscore_django.models.ids import session_id_of

HEADER = "X-Agent-Session-Id"
_META = "HTTP_X_AGENT_SESSION_ID"


@dataclass(frozen=True)
class NamedSession:
    session_id: UUID
    prefix: str = ""  # "/_cowscore/s/<id>", when that is how it came
    by_cookie: bool = False


def concerns_us(request: HttpRequest) -> bool:
    """Runs for every request of production's."""
    meta = request.META
    return (
        _META in meta or request.path_info.startswith(config().url_prefix) or cookie.NAME in meta.get("HTTP_COOKIE", "")
    )


def named_session(request: HttpRequest) -> NamedSession | None:
    """Takes the prefix off the request's path, so the host sees the path that it would see in production."""
    named, prefix = set(), ""
    if _META in request.META:
        named.add(session_id_of(request.META[_META]))
    stem = f"{config().url_prefix}s/"
    while request.path_info.startswith(stem):  # twice, where a client put its base URL before a link that had it
        given, _, rest = request.path_info.removeprefix(stem).partition("/")
        named.add(session_id_of(given))
        prefix = stem + given
        _move(request, f"/{rest}")
    if _is_ours(request):
        if named:
            raise OffLimits("cowscore's own pages and API cannot be reached from inside a session.")
        return None
    from_cookie = None if _is_asset(request) else cookie.named(request)
    if len(named | ({from_cookie} if from_cookie else set())) > 1:
        raise BadRequest("The request names two different sessions. Use only one of header, prefix and cookie.")
    if named:
        return NamedSession(named.pop(), prefix)
    return NamedSession(from_cookie, by_cookie=True) if from_cookie else None


def _move(request: HttpRequest, path_info: str) -> None:
    request.path = request.path.removesuffix(request.path_info) + path_info
    request.path_info = request.META["PATH_INFO"] = path_info
    if hasattr(request, "scope"):
        request.scope = {**request.scope, "path": request.path}


def _is_ours(request: HttpRequest) -> bool:
    if request.path_info.startswith(config().url_prefix):
        return True
    if "cowscore" not in request.path_info and request.GET.get("app_label") != "cowscore":
        return False
    try:
        match = resolve(request.path_info)
    except Resolver404:
        return False
    in_our_app = "cowscore" in (*request.path_info.split("/"), request.GET.get("app_label"))
    return (match.url_name or "").startswith("cowscore") or (in_our_app and "admin" in match.app_names)


def _is_asset(request: HttpRequest) -> bool:
    """A browser sends its cookie for these too, and they would bury the recording."""
    static = settings.STATIC_URL if settings.STATIC_URL not in (None, "", "/") else "/favicon.ico"
    return request.method == "GET" and (request.path == "/favicon.ico" or request.path.startswith(static))
