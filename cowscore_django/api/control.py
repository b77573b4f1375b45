"""The control API, for the harness: its key, and its routes. None of them promotes."""

import re
from collections.abc import Callable
from hmac import compare_digest
from typing import Any

from django.db import OperationalError
from django.http import HttpRequest, JsonResponse

from cowscore_django.api import run_routes, session_routes
from cowscore_django.api.refusals import refusal
from cowscore_django.conf import config
from cowscore_django.errors import BadKey, BadRequest, Busy

_ID = r"(\d{1,18})"
_ROUTES: list[tuple[str, str, int, Callable[..., dict[str, Any]]]] = [
    ("POST", "sessions", 201, session_routes.open_one),
    ("GET", "sessions/([^/]+)", 200, session_routes.get),
    ("POST", "sessions/([^/]+)/finish", 200, session_routes.finish),
    ("POST", "sessions/([^/]+)/discard", 200, session_routes.discard),
    ("GET", "tasks", 200, session_routes.tasks),
    ("POST", "tasks/([^/]+)/replay", 200, session_routes.replay),
    # These are the console script's own.
    ("POST", "runs", 200, run_routes.start),
    ("POST", f"runs/{_ID}/prepare", 200, run_routes.prepare),
    ("POST", f"runs/{_ID}/next", 200, run_routes.next_trial),
    ("POST", f"trials/{_ID}/renew", 200, run_routes.renew),
    ("POST", f"trials/{_ID}/release", 200, run_routes.release),
    ("POST", f"trials/{_ID}/result", 200, run_routes.record),
    ("GET", "report", 200, run_routes.report),
    ("GET", "compare", 200, run_routes.compare),
]


def serve(request: HttpRequest, path: str) -> JsonResponse:
    """`path` is what follows URL_PREFIX."""
    _authenticate(request)
    for method, pattern, status, handle in _ROUTES:
        if match := re.fullmatch(f"api/{pattern}/?", path):
            if request.method != method:
                return _no_such_route(405, f"This address takes {method}.", Allow=method)
            try:
                document = handle(request, *match.groups())
            except OperationalError as error:
                raise Busy("The database is not answering.") from error
            return JsonResponse(document, status=status, headers={"Cache-Control": "no-store"})
    return _no_such_route(404, "The API has api/tasks, api/sessions, api/sessions/<id> and api/sessions/<id>/finish.")


def _no_such_route(status: int, detail: str, **headers: str) -> JsonResponse:
    response = refusal(BadRequest(detail))
    response.status_code = status
    for name, value in headers.items():
        response[name] = value
    return response


def _authenticate(request: HttpRequest) -> None:
    key = config().api_key
    if not key:
        raise BadKey('The control API is off. Set COWSCORE["API_KEY"] to switch it on.')
    scheme, _, given = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer" or not compare_digest(given.strip().encode("latin-1", "replace"), key.encode()):
        raise BadKey("Send the control API's key as `Authorization: Bearer <API_KEY>`.")
