"""End someone's open session: an agent that has died, or a recording that was left behind."""

from uuid import UUID

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from cowscore_django.admin import access, session_page
from cowscore_django.admin.pages import BrowsingAdmin
from cowscore_django.errors import CowscoreError
from cowscore_django.models import Session
from cowscore_django.promotion import decisions
from cowscore_django.transport.finishing import finish_session

FINISH = ("cowscore.promote_session",)  # since AUTO_PROMOTE may follow
DISCARD = (*FINISH, "cowscore.delete_session")


def ways(request: HttpRequest, session: Session) -> dict[str, bool]:
    is_agents = session.role == Session.Role.AGENT
    return {
        "finish": is_agents and access.may(request, FINISH),
        "discard": access.may(request, DISCARD if is_agents else DISCARD + access.CHANGE_REFERENCES),
    }


def end(pages: BrowsingAdmin, request: HttpRequest, pk: UUID) -> HttpResponse:
    access.require(request, access.VIEW_SESSIONS)
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    session, way = session_page.load(pk), "finish" if "finish" in request.POST else "discard"
    if not ways(request, session)[way]:
        raise PermissionDenied
    try:
        if session.status != Session.Status.OPEN:
            pages.message_user(request, f"The session had already ended: it is {session.status}.", messages.WARNING)
        elif way == "finish":
            finish_session(session.pk)
            pages.message_user(request, "The session is finished.", messages.SUCCESS)
        else:
            _discard(request, session)
            pages.message_user(request, "The session is discarded. The real data is unchanged.", messages.SUCCESS)
    except CowscoreError as error:
        pages.message_user(request, str(error), messages.ERROR)
    return redirect(pages.url("cowscore_session_change", pk))


@admin.action(description="Discard those that are open", permissions=["discard"])
def discard_selected(pages: BrowsingAdmin, request: HttpRequest, chosen: QuerySet[Session]) -> None:
    count = sum(_discard(request, session) for session in chosen.filter(status=Session.Status.OPEN))
    pages.message_user(request, f"Discarded {count} open session{pluralize(count)}.", messages.SUCCESS)


def _discard(request: HttpRequest, session: Session) -> bool:
    return decisions.discard(session, request.user, f"{access.username(request)} ended it in the admin.")
