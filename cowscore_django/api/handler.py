"""Serve a request as an operation of the session that it names."""

import re

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from cowscore_django.api.links import Links
from cowscore_django.api.refusals import refusal
from cowscore_django.api.routing import HEADER, NamedSession, StalePage
from cowscore_django.conf import config
from cowscore_django.context import Active
from cowscore_django.errors import CowscoreError
from cowscore_django.reruns import recorder
from cowscore_django.sessions import operations
from cowscore_django.sessions.http import request_log, serving
from cowscore_django.sessions.http.buffers import BufferedRequest
from cowscore_django.sessions.http.serving import View

_SHAREABLE = re.compile(r"max-?age|public", re.IGNORECASE)


def serve(request: HttpRequest, named: NamedSession, get_response: View) -> HttpResponseBase:
    try:
        response = _run(request, named, get_response)
    except CowscoreError as error:
        return refuse(request, named, error)
    response[HEADER] = str(named.session_id)
    if _SHAREABLE.search(response.get("Cache-Control", "")) or "Expires" in response:
        response["Cache-Control"] = "private, no-store"  # or a shared cache would serve it to production
    return response


def refuse(request: HttpRequest, named: NamedSession | None, error: CowscoreError) -> HttpResponseBase:
    response = refusal(error)
    if named:
        response[HEADER] = str(named.session_id)
    if named.by_cookie if named else isinstance(error, StalePage):
        from cowscore_django.api.browser import refusal_page

        if refusal_page.is_wanted(request):
            refusal_page.show(request, response, error, named.session_id if named else None)
    return response


def _run(request: HttpRequest, named: NamedSession, get_response: View) -> HttpResponseBase:
    links = Links(request, named.prefix) if named.prefix else None
    if links:
        links.strip_request(request)
    if named.by_cookie:
        from cowscore_django.api.browser import banner  # only the admin sets the cookie

        banner.prepare(request, named.session_id)
    kept = BufferedRequest(request)
    if links and kept.size <= request_log.PARSED_REQUEST and (body := links.strip(kept.head(kept.size))):
        kept.replace_body(body)

    def work(active: Active) -> HttpResponseBase:
        if not config().rerun:
            return serving.serve(active, kept, get_response)
        return recorder.serve_and_record(active, kept, get_response)

    response = operations.run(named.session_id, work, by_id=not named.by_cookie)
    if links:
        links.add_to(response)
    if named.by_cookie:
        banner.add_banner(request, response, named.session_id)
    return response
