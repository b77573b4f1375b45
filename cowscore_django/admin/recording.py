"""Start and finish the recording of a reference in the browser."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404, redirect
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt

from cowscore_django import sessions
from cowscore_django.admin import access
from cowscore_django.admin.pages import BrowsingAdmin
from cowscore_django.api.browser import banner, cookie, login
from cowscore_django.errors import CowscoreError
from cowscore_django.models import Session, Task
from cowscore_django.transport.headers import split_header
from cowscore_django.transport.target import Target


def in_progress(request: HttpRequest) -> dict[str, Any] | None:
    """This browser's recording, as the banner shows it."""
    session_id = cookie.session_id(request)
    return banner.describe(session_id) if session_id else None


def start(pages: BrowsingAdmin, request: HttpRequest, pk: int) -> HttpResponse:
    from cowscore_django.references import open_session

    access.require(request, access.VIEW_TASKS, access.CHANGE_REFERENCES)
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    task = get_object_or_404(Task, pk=pk)
    if in_progress(request):
        problem = "This browser is already recording. Finish or discard that recording first."
    else:
        try:
            session = open_session(task.slug, "reference", access.username(request)[:200], headers=_login(request))
        except CowscoreError as error:
            problem = str(error)
        else:
            if session.status == Session.Status.OPEN:
                response = redirect(pages.admin_site.each_context(request)["site_url"] or pages.url("index"))
                cookie.set_cookie(response, session)
                return response
            problem = "The recording could not start. " + session.reason.replace("with --header", "beside the button")
    pages.message_user(request, problem, messages.ERROR)
    return redirect(pages.url("cowscore_task_change", task.pk))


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
@csrf_exempt
def finish(pages: BrowsingAdmin, request: HttpRequest, pk: UUID) -> HttpResponse:
    access.require(request, access.VIEW_TASKS, access.CHANGE_REFERENCES)
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    if not constant_time_compare(request.POST.get("token", ""), banner.token(pk)):
        raise PermissionDenied
    session = get_object_or_404(Session, pk=pk, role=Session.Role.REFERENCE, task__isnull=False)
    try:
        pages.message_user(request, *_close(request, session))
    except CowscoreError as error:
        pages.message_user(request, str(error), messages.ERROR)
    response = redirect(pages.url("cowscore_task_change", session.task_id))
    if not in_progress(request):  # a form in an old tab must not end a later recording
        cookie.clear_cookie(response)
        login.forget(response)
    return response


def _close(request: HttpRequest, session: Session) -> tuple[str, int]:
    if session.status != Session.Status.OPEN:
        return f"That recording had already ended: it is {session.status}. {session.reason}", messages.WARNING
    if "discard" in request.POST:
        sessions.discard_session(session, f"{access.username(request)} discarded the recording.")
        return "The recording is discarded. The real data is unchanged.", messages.SUCCESS
    sessions.finish_session(session, request.POST.get("answer") or None)
    session.refresh_from_db(fields=["status", "reason"])
    if session.status not in (Session.Status.FINISHED, Session.Status.SCORED):
        return f"The recording ended {session.status}. {session.reason}", messages.ERROR
    if not session.change_count:
        return "The reference is recorded, but it changed nothing. Retire it if that was not meant.", messages.WARNING
    return "The reference is recorded. The real data is unchanged.", messages.SUCCESS
