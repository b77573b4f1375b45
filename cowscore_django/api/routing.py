"""Which session a request names, by header, prefix or cookie."""

from collections.abc import Mapping
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest
from django.urls import Resolver404, resolve

from cowscore_django.api.browser import cookie, marks
from cowscore_django.conf import config
from cowscore_django.errors import BadRequest, NotOpen, OffLimits
from cowscore_django.models.ids import session_id_of

HEADER = "X-Agent-Session-Id"
_META = "HTTP_X_AGENT_SESSION_ID"


@dataclass(frozen=True)
class NamedSession:
    session_id: UUID
    prefix: str = ""  # "/_cowscore/s/<id>", when that is how it came
    by_cookie: bool = False


class StalePage(NotOpen):
    def __init__(self) -> None:
        super().__init__("The page that sent this belongs to a recording that this browser is no longer in.")


def concerns_us(request: HttpRequest) -> bool:
    """Runs for every request of production's."""
    meta = request.META
    return (
        _META in meta
        or request.path_info.startswith(config().url_prefix)
        or cookie.NAME in meta.get("HTTP_COOKIE", "")
        or marks.NAME in meta.get("QUERY_STRING", "")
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
    page = marks.take(request)
    if _is_ours(request.path_info, request.GET):
        if named:
            raise OffLimits("cowscore's own pages and API cannot be reached from inside a session.")
        return None
    is_real = not named and (_is_asset(request) or _is_admins_own_login(request))
    from_cookie = None if is_real else cookie.named(request)
    if page is not None and not is_real and page != str(from_cookie):
        raise StalePage
    if len(named | ({from_cookie} if from_cookie else set())) > 1:
        raise BadRequest("The request names two different sessions. Use only one of header, prefix and cookie.")
    if named:
        return NamedSession(named.pop(), prefix, by_cookie=from_cookie is not None)
    return NamedSession(from_cookie, by_cookie=True) if from_cookie else None


def _move(request: HttpRequest, path_info: str) -> None:
    request.path = request.path.removesuffix(request.path_info) + path_info
    request.path_info = request.META["PATH_INFO"] = path_info
    if hasattr(request, "scope"):
        request.scope = {**request.scope, "path": request.path}


def _is_ours(path: str, query: Mapping[str, object]) -> bool:
    if path.startswith(config().url_prefix):
        return True
    if "cowscore" not in path and query.get("app_label") != "cowscore":
        return False
    try:
        match = resolve(path)
    except Resolver404:
        return False
    in_our_app = "cowscore" in (*path.split("/"), query.get("app_label"))
    return (match.url_name or "").startswith("cowscore") or (in_our_app and "admin" in match.app_names)


def is_admins_logout(request: HttpRequest) -> bool:
    return request.path_info.endswith("logout/") and _admin_view_name(request) == "logout"


def _admin_view_name(request: HttpRequest) -> str | None:
    try:
        match = resolve(request.path_info)
    except Resolver404:
        return None
    return match.url_name if "admin" in match.app_names else None


def _is_admins_own_login(request: HttpRequest) -> bool:
    """Our pages are outside the recording. So the admin's Log out is real, and so is a login on the way to them."""
    if is_admins_logout(request):
        return True
    root = request.path.removesuffix(request.path_info)
    onward = request.GET.get("next", "").partition("?")[0].removeprefix(root)
    return bool(onward) and _is_ours(onward, {}) and _admin_view_name(request) == "login"


def _is_asset(request: HttpRequest) -> bool:
    """A browser sends its cookie for these too, and they would bury the recording."""
    static = settings.STATIC_URL if settings.STATIC_URL not in (None, "", "/") else "/favicon.ico"
    return request.method == "GET" and (request.path == "/favicon.ico" or request.path.startswith(static))
