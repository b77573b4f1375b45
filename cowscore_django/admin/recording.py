"""Start and finish the recording of a reference in the browser."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.middleware.csrf import get_token, rotate_token
from django.shortcuts import get_object_or_404, redirect
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from cowscore_django import sessions
from cowscore_django.admin import access
from cowscore_django.admin.pages import BrowsingAdmin
from cowscore_django.api.browser import banner, cookie, marks
from cowscore_django.errors import BadRequest, CowscoreError
from cowscore_django.models import Session, Task
from cowscore_django.transport.headers import split_header
from cowscore_django.transport.target import Target


def in_progress(request: HttpRequest) -> dict[str, Any] | None:
    """This browser's recording, as the banner shows it."""
    session_id = cookie.session_id(request)
    return banner.describe(session_id) if session_id else None


def start(pages: BrowsingAdmin, request: HttpRequest, pk: int) -> HttpResponse:
    from cowscore_django.references import recordings

    access.require(request, access.VIEW_TASKS, access.CHANGE_REFERENCES)
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    task = get_object_or_404(Task, pk=pk)
    recording = in_progress(request)
    try:
        if recording and recording["is_open"]:
            if recording["slug"] != task.slug:
                raise BadRequest("This browser is already recording. Finish or discard that recording first.")
            session = sessions.get_session(recording["id"])
        else:
            session = recordings.start(task, access.username(request), _login(request))
    except CowscoreError as error:
        pages.message_user(request, str(error), messages.ERROR)
        return redirect(pages.url("cowscore_task_change", task.pk))
    response = redirect(pages.admin_site.each_context(request)["site_url"] or pages.url("index"))
    cookie.set_cookie(response, session)
    return response


def _login(request: HttpRequest) -> dict[str, str]:
    """The headers for a task's `setup`: the one that the person typed, or else those of their own login."""
    if typed := request.POST.get("header", "").strip():
        name, value = split_header(typed)
        return {name: value}
    token_header = settings.CSRF_HEADER_NAME.removeprefix("HTTP_").replace("_", "-")
    cookies = (each.strip() for each in request.headers.get("Cookie", "").split(";"))
    sent = "; ".join(each for each in cookies if each.isascii() and each.isprintable())
    return {"Cookie": sent, token_header: get_token(request), "Origin": Target.from_values(None, None).origin}


# The form sits on the host's pages, where Django's CSRF check can fail through no fault of the user's: a login inside
# the recording replaces the secret, and `Referrer-Policy: no-referrer` hides the origin. `banner.token` stands in.
# Nor does it need the person's login, which may have ended meanwhile: the recording's own cookie is proof enough.
@transaction.non_atomic_requests
@csrf_exempt
@never_cache
@require_POST
def finish(request: HttpRequest, pages: BrowsingAdmin, pk: UUID) -> HttpResponse:
    is_own = cookie.session_id(request) == pk
    session = Session.objects.filter(pk=pk, role=Session.Role.REFERENCE, task__isnull=False).first()
    if not constant_time_compare(request.POST.get("token", ""), banner.token(pk)):
        raise PermissionDenied
    if session and session.status == Session.Status.OPEN and not is_own:
        access.require(request, access.VIEW_TASKS, access.CHANGE_REFERENCES)
    response = redirect(pages.url("cowscore_task_change", session.task_id) if session else pages.url("index"))
    try:
        if session:
            pages.message_user(request, *_close(request, sessions.get_session(session)))
    except CowscoreError as error:
        pages.message_user(request, str(error), messages.ERROR)
        return response
    if is_own:  # a form in an old tab must not end a later recording
        cookie.clear_cookie(response)
        if marks.take(request) is None:
            rotate_token(request)  # no script marks this browser's pages, so this is what stops their forms
    return response


def _close(request: HttpRequest, session: Session) -> tuple[str, int]:
    from cowscore_django.references import recordings

    if session.status != Session.Status.OPEN:
        return f"That recording had already ended: it is {session.status}. {session.reason}", messages.WARNING
    if "discard" in request.POST:
        sessions.discard_session(session, f"{session.agent} discarded the recording.")
        return "The recording is discarded. The real data is unchanged.", messages.SUCCESS
    if fault := recordings.finish(session, request.POST.get("answer") or None):
        return f"This recording will not be used as a reference. {fault}", messages.ERROR
    return "The reference is recorded. The real data is unchanged.", messages.SUCCESS
