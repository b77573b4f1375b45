"""The banner on the host's HTML pages while a person records a reference."""

from uuid import UUID

from django.http import HttpRequest, HttpResponseBase


def add_banner(request: HttpRequest, response: HttpResponseBase, session_id: UUID | str) -> HttpResponseBase:
    return response


def prepare(request: HttpRequest, session_id: UUID | str) -> None:
    """Call before a request that joined by the cookie runs."""
