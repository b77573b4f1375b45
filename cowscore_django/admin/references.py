"""Adopt a session as a reference, retire one, and draft a task from a session."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import get_object_or_404, redirect

from cowscore_django.admin import access, session_page
from cowscore_django.admin.pages import BrowsingAdmin
from cowscore_django.errors import CowscoreError
from cowscore_django.models import Session, Task


class _AdoptForm(forms.Form):
    task = forms.ModelChoiceField(Task.objects.only("slug"))


def adopt(pages: BrowsingAdmin, request: HttpRequest, pk: UUID) -> HttpResponse:
    from cowscore_django import references

    access.require(request, access.VIEW_SESSIONS, access.VIEW_TASKS, access.CHANGE_REFERENCES)
    session = session_page.load(pk)
    form = _AdoptForm(request.POST if request.method == "POST" else None, initial={"task": session.task_id})
    if form.is_valid():
        task = Task.objects.get(pk=form.cleaned_data["task"].pk)
        try:
            references.adopt(session, task, by=access.username(request))
        except CowscoreError as error:
            form.add_error(None, str(error))
        else:
            pages.log_change(request, task, f"Adopted session {session} as a reference.")
            pages.message_user(request, f"The session is now a reference of {task}.", messages.SUCCESS)
            return redirect(pages.url("cowscore_task_change", task.pk))
    return _render(pages, request, session, "adopt", "Adopt as a reference", form=form)


def retire(pages: BrowsingAdmin, request: HttpRequest, pk: int, session_id: UUID) -> HttpResponse:
    from cowscore_django import references

    access.require(request, access.VIEW_TASKS, access.CHANGE_REFERENCES)
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    task, session = get_object_or_404(Task, pk=pk), get_object_or_404(Session, pk=session_id)
    try:
        references.retire(session, task, by=access.username(request))
    except CowscoreError as error:
        pages.message_user(request, str(error), messages.ERROR)
    else:
        pages.log_change(request, task, f"Retired reference {session}.")
        pages.message_user(request, "The reference is retired. Earlier scores stay as they are.", messages.SUCCESS)
    return redirect(pages.url("cowscore_task_change", task.pk))


def draft(pages: BrowsingAdmin, request: HttpRequest, pk: UUID) -> HttpResponse:
    from cowscore_django import references

    access.require(request, access.VIEW_SESSIONS)
    session = session_page.load(pk)
    try:
        shown = {"draft": references.draft(session, with_task=access.may(request, access.VIEW_TASKS))}
    except CowscoreError as error:
        shown = {"error": str(error)}
    return _render(pages, request, session, "draft", "Draft a task", **shown)


def _render(
    pages: BrowsingAdmin, request: HttpRequest, session: Session, name: str, title: str, **context: Any
) -> HttpResponse:
    crumbs = [(session_page.title(session), pages.url("cowscore_session_change", session.pk))]
    return pages.render(request, f"cowscore/admin/{name}.html", title, crumbs=crumbs, session=session, **context)
