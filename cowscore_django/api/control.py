"""The control API, for the harness: open, read and finish sessions."""

import json
import re
from collections.abc import Callable
from hmac import compare_digest
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.db import OperationalError
from django.http import HttpRequest, JsonResponse

from cowscore_django.api.documents import session_document
from cowscore_django.api.refusals import refusal
from cowscore_django.conf import config
from cowscore_django.errors import BadKey, BadRequest, Busy, OverLimit
from cowscore_django.models import Session
from cowscore_django.sessions import finish_session, get_session

_OPENING = ("task", "role", "agent", "prompt", "requested_by", "headers", "seed")
_ROUTES: list[tuple[str, str, int, Callable[..., Session]]] = [
    ("POST", "api/sessions/?", 201, lambda request: _open(request)),
    ("GET", "api/sessions/([^/]+)/?", 200, lambda request, id: get_session(id)),
    ("POST", "api/sessions/([^/]+)/finish/?", 200, lambda request, id: finish_session(id, **_body(request, "answer"))),
]


def serve(request: HttpRequest, path: str) -> JsonResponse:
    """`path` is what follows URL_PREFIX."""
    _authenticate(request)
    for method, pattern, status, handle in _ROUTES:
        if match := re.fullmatch(pattern, path):
            if request.method != method:
                return _no_such_route(405, f"This address takes {method}.", Allow=method)
            try:
                document = session_document(handle(request, *match.groups()))
            except OperationalError as error:
                raise Busy("The database is not answering.") from error
            return JsonResponse(document, status=status, headers={"Cache-Control": "no-store"})
    return _no_such_route(404, "The API has api/sessions, api/sessions/<id> and api/sessions/<id>/finish.")


def _open(request: HttpRequest) -> Session:
    from cowscore_django.references import open_session

    return open_session(**_body(request, *_OPENING))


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


def _body(request: HttpRequest, *names: str) -> dict[str, Any]:
    try:
        body = json.loads(request.body.strip() or "{}")
    except RequestDataTooBig as error:
        raise OverLimit("The body is larger than DATA_UPLOAD_MAX_MEMORY_SIZE.") from error
    except (ValueError, RecursionError) as error:
        raise BadRequest("The body is not valid JSON.") from error
    if not isinstance(body, dict):
        raise BadRequest("The body must be a JSON object.")
    for name, value in body.items():
        if name not in names:
            raise BadRequest(f"The body has the unknown field {name[:50]!r}. It takes: {', '.join(names)}.")
        if name == "headers":
            if not isinstance(value, dict | None) or not all(isinstance(each, str) for each in (value or {}).values()):
                raise BadRequest("The field 'headers' must be an object of strings.")
        elif not (isinstance(value, str | None) or (name == "seed" and type(value) is int)):
            raise BadRequest(f"The field {name!r} must be a string.")
    return {name: value for name, value in body.items() if value is not None}
