"""Start and finish the recording of a reference in the browser."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import get_object_or_404, redirect
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt

from cowscore_django import sessions
from cowscore_django.admin import access
from cowscore_django.admin.pages import BrowsingAdmin
from cowscore_django.api.browser import banner, cookie, login
from cowscore_django.errors import CowscoreError
from cowscore_django.models import Session, Task


def in_progress(request: HttpRequest) -> dict[str, Any] | None:
    """This browser's recording, as the banner shows it."""
    session_id = cookie.session_id(request)
    return banner.describe(session_id) if session_id else None


def start(pages: BrowsingAdmin, request: HttpRequest, pk: int) -> HttpResponse:
    access.require(request, access.VIEW_TASKS, access.CHANGE_REFERENCES)
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    task = get_object_or_404(Task, pk=pk)
    if in_progress(request):
        problem = "This browser is already recording. Finish or discard that recording first."
    else:
        try:
            session = sessions.open_session(task=task.slug, role="reference", agent=access.username(request)[:200])
        except CowscoreError as error:
            problem = str(error)
        else:
            if session.status == Session.Status.OPEN:
                response = redirect(pages.admin_site.each_context(request)["site_url"] or pages.url("index"))
                cookie.set_cookie(response, session)
                return response
            problem = f"The recording could not start. {session.reason}"
    pages.message_user(request, problem, messages.ERROR)
    return redirect(pages.url("cowscore_task_change", task.pk))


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
