"""The session server's side: starting up, unwrapping forwarded requests, and answering `doctor`."""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from typing import Any
from uuid import UUID

from django.db import DatabaseError, OperationalError, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import get_resolver

from cowscore_django.conf import config, is_session_server
from cowscore_django.context import outside
from cowscore_django.effects import gate
from cowscore_django.errors import Busy, Disabled
from cowscore_django.models import Session
from cowscore_django.promotion import remote as promoting
from cowscore_django.promotion.promote import rerun_here
from cowscore_django.server import read_only
from cowscore_django.sessions import operation
from cowscore_django.sessions.readiness import require_enabled
from cowscore_django.transport import envelope, finishing, remote


@cache
def lock_down() -> None:
    """Called for the first request, not earlier: hosts write files and rows while they load, their URLs included."""
    require_enabled()
    get_resolver().url_patterns  # noqa: B018 (imports the views)
    read_only.install()
    gate.cover_whole_process()


def unwrap(request: HttpRequest) -> HttpResponse | None:
    """For a request that production has signed. Returns the answer if it is one of cowscore's own calls."""
    if not is_session_server():
        raise Disabled("SESSION_SERVER leads to a server that was started without COWSCORE_SESSIONS_ONLY=1.")
    content = envelope.take(request)
    path = request.path_info.removeprefix(config().url_prefix)
    if path == envelope.STATUS and "session" in content:
        return JsonResponse(_status(content["session"]))
    if path == envelope.CALL and content.get("call") == envelope.CALL:
        name, session_id, arguments = remote.received(request.body)
        try:
            with outside():
                return JsonResponse(_calls()[name](session_id, arguments))
        except OperationalError as error:
            raise Busy("The database is not answering.") from error
    if not path.startswith(f"{envelope.FORWARDED}/") or "meta" not in content:
        raise Disabled("The session server has another URL_PREFIX or version of cowscore than production.")
    envelope.restore(request, content, path.removeprefix(envelope.FORWARDED))
    return None


def _calls() -> dict[str, Callable[[UUID, dict[str, Any]], dict[str, Any]]]:
    from cowscore_django.references import opening  # both import the scorer
    from cowscore_django.reruns import evidence

    return {
        promoting.CALL: partial(promoting.answer, rerun_here),
        evidence.CALL: evidence.run_here,
        finishing.CALL: finishing.run_here,
        opening.CALL: opening.run_here,
    }


def _status(session_id: str) -> dict[str, Any]:
    """Run an empty operation in doctor's session, and try a write that changes nothing outside it."""
    with operation(session_id, "probe"):
        pass
    try:
        with transaction.atomic():
            Session.objects.filter(pk=session_id).update(reason="")
        refused = False
    except DatabaseError as error:
        refused = getattr(error.__cause__, "sqlstate", None) == "25006"  # read_only_sql_transaction
    return {"read_only": refused, "version": version("cowscore-django")}
