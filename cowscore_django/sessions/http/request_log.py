"""What the journal keeps of a request and its response."""

import html
import json
import logging
import re
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import IO, Any
from urllib.parse import parse_qsl, urlencode

from django.conf import settings
from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.utils.functional import LazyObject, empty

from cowscore_django.context import Active, Draft
from cowscore_django.protocols import Errors, Exchange, exchange_of
from cowscore_django.protocols.bodies import decoded, events
from cowscore_django.protocols.forms import FormExchange
from cowscore_django.redaction import MASK, Masker, shapes
from cowscore_django.sessions.http import form_errors

logger = logging.getLogger("cowscore")

PARSED_REQUEST = 256 * 2**10
_PARSED_RESPONSE = 8 * 2**10
_SEARCHED_RESPONSE = 16 * 2**20  # for errors, if its protocol may put them inside a 200
_EXCERPT = 2000
_RESPONSE_HEADERS = ("Content-Type", "Location", "Retry-After", "Allow")
_GROUP = re.compile(r"\(\?P<(\w+)>(?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|<(?:\w+:)?(\w+)>")


def note_request(draft: Draft, request: HttpRequest, body: bytes, size: int) -> None:
    """`body` is at most the first PARSED_REQUEST bytes."""
    draft.method, draft.path = (request.method or "")[:20], request.path[:_EXCERPT]
    draft.query = request.META.get("QUERY_STRING", "")[:_EXCERPT]
    draft.label = request.META.get("HTTP_X_OPERATION_ID", "")[:200]
    draft.request_headers = {name: str(value)[:_EXCERPT] for name, value in request.headers.items() if value}
    # A harness names the headers that carry its credentials, whatever they are called.
    hidden = {name.strip().lower() for name in request.META.get("HTTP_X_COWSCORE_MASK", "").split(",")}
    for name in [name for name in draft.request_headers if name.lower() in hidden]:
        draft.masker.learn([draft.request_headers[name]])
        draft.request_headers[name] = MASK
    draft.query = _masked_query(draft.query, draft.masker)
    if not size:
        return
    kind = request.content_type or ""
    if kind == "application/x-www-form-urlencoded" and size == len(body) and body.lstrip()[:1] not in (b"{", b"["):
        with suppress(Exception):  # too many fields
            draft.request_body = _form(QueryDict(body))
    elif not kind.startswith("multipart/"):
        draft.request_body = _parsed(body, size, draft.masker)


def _masked_query(query: str, masker: Masker) -> str:
    """Percent-encoding hides a secret's shape, so each value is looked at decoded."""
    pairs = parse_qsl(query, keep_blank_values=True)
    masker.learn_named(dict(pairs))
    masked = [(name, shapes.mask(value, lambda secret: masker.learn([secret]))) for name, value in pairs]
    return query if masked == pairs else urlencode(masked, safe="*")


def note_response(active: Active, request: HttpRequest, response: HttpResponseBase, streamed: IO[bytes] | None) -> None:
    """`streamed` holds the body of a streaming response."""
    draft = active.draft
    draft.status_code = response.status_code
    draft.route = _route(request.resolver_match.route) if request.resolver_match else ""
    draft.masker.learn(morsel.value for morsel in response.cookies.values())
    draft.response_headers = {
        name: draft.masker.prose(response[name]) for name in _RESPONSE_HEADERS if name in response
    }
    if response.cookies.keys() - {settings.CSRF_COOKIE_NAME, "messages"}:
        draft.response_headers["Set-Cookie"] = MASK  # it tells a login or a wizard's step from a lost write
    _note_actor(draft, request)
    if draft.request_body is None and isinstance(form := request.__dict__.get("_post"), QueryDict) and request.POST:
        draft.request_body = _form(form)  # multipart, as far as the host read it
        if "map" in form and "operations" in form:  # a GraphQL upload. Parsed, its secrets are masked by their names
            draft.request_body["operations"] = decoded(draft.request_body["operations"])
    exchange = exchange_of(draft)
    content = response.content if isinstance(response, HttpResponse) else b""
    if streamed and exchange.errors_inside_success:
        streamed.seek(0)
        content = streamed.read(_SEARCHED_RESPONSE + 1)
    if content:
        draft.response_body = _response_body(response, content, draft.masker)
        try:
            _keep_errors(active, exchange, request, response, content)
        except Exception:  # a host's own protocol may raise, and the operation must still be journalled
            logger.exception("The errors in the response to %s %s could not be read.", draft.method, draft.route)


def known_user(request: HttpRequest) -> Any:
    """The request's user, anonymous or not, if the host has looked it up. We add no query to its request."""
    user: Any = request.__dict__.get("user")
    if type(user).__mro__[-2] is LazyObject:  # isinstance() would evaluate it
        return user._wrapped if user._wrapped is not empty else request.__dict__.get("_acached_user")
    return user


def _note_actor(draft: Draft, request: HttpRequest) -> None:
    user = known_user(request)
    if getattr(user, "pk", None) is not None:
        draft.actor = str(user.pk)
        draft.actor_name = str(user.get_username()) if hasattr(user, "get_username") else ""


def _form(form: QueryDict) -> dict[str, Any]:
    lists = {name: [str(value)[:PARSED_REQUEST] for value in values] for name, values in form.lists()}
    return {name: values[0] if len(values) == 1 else values for name, values in lists.items()}


def _keep_errors(
    active: Active, exchange: Exchange, request: HttpRequest, response: HttpResponseBase, content: bytes
) -> None:
    """Where the stored body would lose the errors, as a page's title or the start of a long answer does, add them."""
    draft, errors = active.draft, Errors()
    if isinstance(exchange, FormExchange) and exchange.response.html and not (exchange.is_3xx or exchange.crashed):
        errors = form_errors.found(active, request, lambda: _text(response, content))
    elif exchange.errors_inside_success and not exchange.crashed:
        whole = draft.response_body
        if isinstance(whole, str):
            text = _text(response, content)
            messages = events(text) if response.get("Content-Type", "").startswith("text/event-stream") else []
            whole = messages[0] if len(messages) == 1 else messages or decoded(text)
            if messages and len(text) <= _PARSED_RESPONSE:
                draft.response_body = whole
        errors = _errors_at_risk(exchange, whole, draft)
    if errors:
        draft.response_body = errors.noted_beside(draft.response_body)


def _errors_at_risk(exchange: Exchange, whole: Any, draft: Draft) -> Errors:
    """Masking can lose errors too: all that is under a name such as `tokenCreate` is taken for a secret."""

    def errors_in(body: Any) -> Errors:
        return type(exchange)(exchange.request, replace(exchange.response, body=body)).errors

    if not (errors := errors_in(whole)):
        return errors
    masked = errors_in(draft.masker.data(whole))
    return Errors() if masked and whole is draft.response_body else masked or errors


def _text(response: HttpResponseBase, content: bytes) -> str:
    return (_unpacked(response, content, _SEARCHED_RESPONSE) or b"")[:_SEARCHED_RESPONSE].decode(errors="replace")


def _unpacked(response: HttpResponseBase, content: bytes, most: int) -> bytes | None:
    """None if it is compressed in a way that we cannot undo."""
    try:
        return zlib.decompressobj(wbits=47).decompress(content, most) if "Content-Encoding" in response else content
    except zlib.error:
        return None


def _response_body(response: HttpResponseBase, sent: bytes, masker: Masker) -> Any:
    content, kind = _unpacked(response, sent, _PARSED_RESPONSE + 1), response.get("Content-Type", "")
    if content is None:
        return f"<{len(sent)} bytes, {response['Content-Encoding']}>"
    if "html" in kind and b"<html" in content[:1000].lower():  # the title only: a debug page lists the settings
        title = re.search(rb"<title>([^<]{0,500})", content[:_PARSED_RESPONSE])
        return masker.prose(" ".join(html.unescape(title[1].decode(errors="replace")).split())) if title else None
    if response.status_code >= 500 and "json" not in kind:
        content = content.partition(b"\n")[0]  # the same page, as plain text
    return _parsed(content[:_PARSED_RESPONSE], len(content), masker)


def _parsed(head: bytes, size: int, masker: Masker) -> Any:
    if size == len(head):
        with suppress(ValueError, RecursionError):
            return json.loads(head)
    if b"\0" in head[:_EXCERPT]:
        return f"<{size} bytes>"
    return masker.prose(head[:_EXCERPT].decode(errors="replace")) + ("…" if size > _EXCERPT else "")


@lru_cache(maxsize=1024)
def _route(pattern: str) -> str:
    named = _GROUP.sub(lambda group: f"{{{group[1] or group[2]}}}", pattern)
    return "/" + re.sub(r"\\Z|[\^$\\]|(?<=/)\?", "", named)
