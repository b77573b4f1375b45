"""What production's worker knows of a request and HTTP cannot carry, signed with the SECRET_KEY that both share."""

from typing import Any

from django.core import signing
from django.http import HttpRequest
from django.urls import set_script_prefix

from cowscore_django.errors import Disabled

HEADER = "X-Cowscore-Forwarded"
META = "HTTP_X_COWSCORE_FORWARDED"
# A request is forwarded to a path under URL_PREFIX. If the address is wrong, and leads to the site without cowscore,
# it is then a 404 there rather than a write to the real data.
FORWARDED = "forwarded"
STATUS = "status"
CALL = "call"

_SALT = "cowscore.session-server"
FROM_THE_WEB_SERVER = ("REMOTE_ADDR", "REMOTE_HOST", "REMOTE_USER", "SERVER_NAME", "SERVER_PORT", "SCRIPT_NAME")


def sign(**content: Any) -> str:
    return signing.dumps(content, salt=_SALT)


def describe(request: HttpRequest) -> str:
    meta = {name: str(request.META[name]) for name in FROM_THE_WEB_SERVER if name in request.META}
    return sign(scheme=request.scheme, root=request.path.removesuffix(request.path_info), meta=meta)


def take(request: HttpRequest) -> dict[str, Any]:
    """Verify the header, and remove it so that neither the host nor the journal sees it."""
    vars(request).pop("headers", None)  # a cached view of META
    try:
        return dict(signing.loads(request.META.pop(META), salt=_SALT))
    except signing.BadSignature as error:
        raise Disabled("The session server has another SECRET_KEY. It must share production's settings.") from error


def restore(request: HttpRequest, content: dict[str, Any], path_info: str) -> None:
    """Make the request look as it did when it reached production."""
    for name in FROM_THE_WEB_SERVER:
        request.META.pop(name, None)
    request.META.update(content["meta"], PATH_INFO=path_info)
    request.path, request.path_info = content["root"] + path_info, path_info
    for name in request.META.keys() & {"RAW_URI", "REQUEST_URI"}:
        request.META[name] = request.get_full_path()
    if hasattr(request, "scope"):
        request.scope = {**request.scope, "scheme": content["scheme"], "path": request.path}
    else:
        request.META["wsgi.url_scheme"] = content["scheme"]
    set_script_prefix(content["root"])
