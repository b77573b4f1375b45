"""The way in. A request that names a session runs inside it or is refused; any other passes straight through."""

from collections.abc import Callable
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.module_loading import import_string

from cowscore_django.api import control, handler
from cowscore_django.api.browser import cookie
from cowscore_django.api.refusals import refusal
from cowscore_django.api.routing import concerns_us, named_session
from cowscore_django.conf import config
from cowscore_django.context import current
from cowscore_django.errors import BadRequest, CowscoreError, SessionRequired


class AgentSessionMiddleware:
    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)

    def __call__(self, request: HttpRequest) -> Any:
        if not (concerns_us(request) or config().require_session):
            return self.get_response(request)
        if self._is_async:
            return self._call_async(request)
        response = self._handle(request, self.get_response)
        return self.get_response(request) if response is None else response

    async def _call_async(self, request: HttpRequest) -> Any:
        # The session is entered from sync code, on the thread where the host's sync views and ORM calls will run.
        response = await sync_to_async(self._handle)(request, async_to_sync(self.get_response))
        return await self.get_response(request) if response is None else response

    def _handle(self, request: HttpRequest, get_response: handler.View) -> HttpResponseBase | None:
        """None for a request of production's."""
        try:
            named = named_session(request) if concerns_us(request) else None
            active, prefix = current(), config().url_prefix
            if active and (named is None or named.session_id == active.draft.session_id):
                return None  # a request made in-process by an operation, of which it is part
            if named:
                return handler.serve(request, named, get_response)
            if request.path_info.startswith(prefix):
                return control.serve(request, request.path_info.removeprefix(prefix))
            if (required := config().require_session) and import_string(required)(request):
                raise SessionRequired("This client must work inside a session. Send its id in X-Agent-Session-Id.")
        except CowscoreError as error:
            response = refusal(error)
            if isinstance(error, BadRequest) and cookie.NAME in request.COOKIES and not cookie.session_id(request):
                cookie.clear_cookie(response)
            return response
        return None
