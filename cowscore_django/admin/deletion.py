"""
What deleting would do. The admin's own preview would list every row of a journal, and ask for permissions on them
that nobody has: a journal goes with its session, so it is only counted.
"""

from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.contrib.admin import actions
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.html import format_html

from cowscore_django import suites
from cowscore_django.maintenance import prune
from cowscore_django.models import Release, Session, Trial
from cowscore_django.templatetags.cowscore_admin import short_id

# What is deleted, how many of each kind, the permissions that are lacking, and what stands in the way.
Preview = tuple[list[Any], dict[str, int], set[str], list[str]]

_MOST_SESSIONS = 500  # the confirmation posts a field for each, and Django takes 1,000 fields


@admin.action(description="Delete selected sessions", permissions=["delete"])
def delete_selected(pages: Any, request: HttpRequest, chosen: QuerySet[Session]) -> HttpResponse | None:
    """The admin's own action, on those that can go. The others are named, and do not stop it."""
    oldest = list(chosen.order_by("created_at")[: _MOST_SESSIONS + 1])
    kept = _obstacles(sessions := oldest[:_MOST_SESSIONS])
    if len(kept) == len(sessions):
        pages.message_user(request, f"Nothing was deleted. {' '.join(list(kept.values())[:5])}", messages.WARNING)
        return None
    free = chosen.filter(pk__in=[session.pk for session in sessions if session.pk not in kept])
    response = actions.delete_selected(pages, request, free)
    if isinstance(response, TemplateResponse) and response.context_data:
        response.context_data |= {"kept": list(kept.values()), "is_cut_short": len(oldest) > len(sessions)}
    return response


def preview_sessions(chosen: "QuerySet[Session] | list[Session]") -> Preview:
    sessions = list(chosen)
    waiting = prune.awaiting_review(Session.objects.filter(pk__in=[session.pk for session in sessions]))
    warning = " <strong>It awaits review: its work could no longer be promoted.</strong>"
    listed = [
        format_html("{}, with its journal and score." + warning * (session.pk in waiting), _name(session))
        for session in sorted(sessions, key=lambda session: session.pk not in waiting)
    ]
    counts = {
        "sessions": len(sessions),
        **({"of them awaiting review": len(waiting)} if waiting else {}),
        "operations": sum(session.operation_count for session in sessions),
        "changes": sum(session.change_count for session in sessions),
    }
    return listed, counts, set(), list(_obstacles(sessions).values())


def _obstacles(sessions: list[Session]) -> dict[UUID, str]:
    needed = suites.needed_sessions()
    releasing = set(Release.objects.filter(session__in=sessions).values_list("session", flat=True))
    found = {}
    for session in sessions:
        if session.status == Session.Status.OPEN:
            found[session.pk] = f"{_name(session)} is still open. Finish or discard it first."
        elif session.pk in needed:
            found[session.pk] = f"{_name(session)} is a reference, of a task or of sessions that are still here."
        elif session.role == Session.Role.SETUP and session.built_on.exists():
            found[session.pk] = f"{_name(session)} is the set-up of sessions that are still here."
        elif session.pk in releasing:
            found[session.pk] = f"{_name(session)} was promoted, and some of its effects are not released yet."
    return found


def _name(session: Session) -> str:
    return (
        f"Session {short_id(session.pk)} ({session.agent or 'unnamed'}{f' on {session.task}' if session.task else ''})"
    )


def preview_tasks(chosen: Any) -> Preview:
    tasks = list(chosen)
    obstacles = [
        f"{count:,} {model._meta.verbose_name if count == 1 else model._meta.verbose_name_plural} of {slug}"
        for model in (Session, Trial)
        for slug, count in model.objects.filter(task__in=tasks)
        .order_by()
        .values_list("task__slug")
        .annotate(Count("pk"))
    ]
    return [f"Task {task}" for task in tasks], {"tasks": len(tasks)}, set(), obstacles
