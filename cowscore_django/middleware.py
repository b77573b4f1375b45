"""The way in. A request that names a session runs inside it or is refused; any other passes straight through."""

from collections.abc import Callable
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.module_loading import import_string

from cowscore_django.api import control, handler
from cowscore_django.api.browser import cookie, login
from cowscore_django.api.routing import NamedSession, concerns_us, is_admins_logout, named_session
from cowscore_django.conf import config, is_session_server
from cowscore_django.context import current, deliberate, note_serving_production, outside
from cowscore_django.errors import BadRequest, CowscoreError, SessionRequired
from cowscore_django.server import read_only, receiving
from cowscore_django.sessions.http.serving import View
from cowscore_django.sessions.readiness import require_enabled
from cowscore_django.transport import envelope


class AgentSessionMiddleware:
    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self._is_async = iscoroutinefunction(get_response)
        self._sessions_only = is_session_server()
        if self._is_async:
            markcoroutinefunction(self)
        if not (self._sessions_only or deliberate()):  # a re-run loads the middleware too
            note_serving_production()

    def __call__(self, request: HttpRequest) -> Any:
        if not (concerns_us(request) or config().require_session or self._sessions_only):
            return self.get_response(request)
        if self._is_async:
            return self._call_async(request)
        response = self._handle(request, self.get_response)
        return self.get_response(request) if response is None else response

    async def _call_async(self, request: HttpRequest) -> Any:
        # The session is entered from sync code, on the thread where the host's sync views and ORM calls will run.
        response = await sync_to_async(self._handle)(request, async_to_sync(self.get_response))
        return await self.get_response(request) if response is None else response

    def _handle(self, request: HttpRequest, get_response: View) -> HttpResponseBase | None:
        """None for a request that the host should serve as it is."""
        in_operation = current() is not None
        try:
            if self._sessions_only:
                receiving.lock_down()
            return self._route(request, get_response)
        except CowscoreError as error:
            response = handler.refuse(request, None, error)
            if isinstance(error, BadRequest) and cookie.NAME in request.COOKIES and not cookie.session_id(request):
                cookie.clear_cookie(response)
            return response
        finally:
            if self._sessions_only and not in_operation:
                read_only.close_own()

    def _route(self, request: HttpRequest, get_response: View) -> HttpResponseBase | None:
        settings, active = config(), current()
        signed = envelope.META in request.META and request.path_info.startswith(settings.url_prefix)
        if signed and (answer := receiving.unwrap(request)):
            return answer
        path_info = request.path_info
        named = named_session(request) if concerns_us(request) else None
        if active and (named is None or named.session_id == active.draft.session_id):
            return None  # a request made in-process by an operation, of which it is part
        if named and settings.session_servers and not (self._sessions_only or active):
            return _forward(request, named, path_info)
        if named:
            return handler.serve(request, named, get_response)
        if request.path_info.startswith(settings.url_prefix):
            with outside():
                return control.serve(request, request.path_info.removeprefix(settings.url_prefix))
        if self._sessions_only:
            raise SessionRequired("This server runs sessions only. Send a session's id in X-Agent-Session-Id.")
        if cookie.NAME in request.COOKIES and is_admins_logout(request):
            login.forget(response := get_response(request))  # the one made inside the recording ends too
            return response
        if settings.require_session and import_string(settings.require_session)(request):
            raise SessionRequired("This client must work inside a session. Send its id in X-Agent-Session-Id.")
        return None


def _forward(request: HttpRequest, named: NamedSession, path_info: str) -> HttpResponseBase:
    from cowscore_django.server.forwarding import forward  # imports httpx

    try:
        require_enabled()
        return forward(request, named.session_id, path_info)
    except CowscoreError as error:
        return handler.refuse(request, named, error)
