"""Sessions in the admin: the list, and the addresses of the pages under it."""

import re
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.admin import display
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html

from cowscore_django.admin import access, deletion, filters, operation_page, recording, references, session_page
from cowscore_django.admin.pages import BrowsingAdmin
from cowscore_django.maintenance import prune
from cowscore_django.models import Operation, Session, Task
from cowscore_django.scoring.report.texts import figure
from cowscore_django.templatetags.cowscore_admin import badge, result, short_id

_ID_START = re.compile(r"[0-9a-f]{4,32}")


class SessionAdmin(BrowsingAdmin):
    list_display = ("short", "agent_name", "task_slug", "result_badges", "overall", "operations", "opened")
    list_filter = (
        filters.ResultFilter,
        "status",
        ("role", filters.RoleFilter),
        filters.AgentFilter,
        filters.TaskFilter,
        "created_at",
    )
    search_fields = ("agent",)  # turns the box on; `get_search_results` decides
    search_help_text = "An agent, a task, the start of an id, or a request’s path, such as /api/issues/7/."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Session]:
        return session_page.listed(super().get_queryset(request))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Session], search_term: str
    ) -> tuple[QuerySet[Session], bool]:
        queryset = queryset.exclude(role=Session.Role.SETUP)  # here, so that their own pages still open
        for word in search_term.split()[:10]:
            found = Q(agent__icontains=word) | Q(task__in=Task.objects.filter(slug__icontains=word))
            if _ID_START.fullmatch(start := word.lower().replace("-", "")):
                found |= Q(pk__range=(UUID(start.ljust(32, "0")), UUID(start.ljust(32, "f"))))
            if word.startswith("/"):  # only then, since it reads the journal
                found |= Q(pk__in=Operation.objects.filter(path__startswith=word).values("session"))
            queryset = queryset.filter(found)
        return queryset, False

    @display(description="session")
    def short(self, session: Session) -> str:
        return format_html('<span class="cow-mono">{}</span>', short_id(session.pk))

    @display(description="agent", ordering="agent")
    def agent_name(self, session: Session) -> str:
        mark = badge("reference") if session.role == Session.Role.REFERENCE else ""
        return format_html('<span class="cow-wrap">{}</span> {}', session.agent, mark)

    @display(description="task", ordering="task__slug")
    def task_slug(self, session: Session) -> str | None:
        return session.task.slug if session.task else None

    @display(description="result", ordering="status")
    def result_badges(self, session: Session) -> str:
        return result(session)

    @display(ordering="score__overall")
    def overall(self, session: Session) -> str | None:
        return figure(session.score.overall) if hasattr(session, "score") else None

    @display(ordering="operation_count")
    def operations(self, session: Session) -> str:
        if not hasattr(session, "score") or not (number := session.score.first_wrong):
            return str(session.operation_count)
        address = self.url("cowscore_operation", session.pk, number)
        return format_html('{}, <a href="{}">wrong at {}</a>', session.operation_count, address, number)

    @display(ordering="created_at")
    def opened(self, session: Session) -> str:
        moment = timezone.localtime(session.created_at) if settings.USE_TZ else session.created_at
        return date_format(moment, "M j, H:i" if moment.year == timezone.now().year else "M j, Y")

    def get_urls(self) -> list[URLPattern]:
        view = self.view
        return [
            path("<uuid:pk>/operations/<int:number>/", view(_operation), name="cowscore_operation"),
            path("<uuid:pk>/adopt/", view(references.adopt), name="cowscore_session_adopt"),
            path("<uuid:pk>/draft/", view(references.draft), name="cowscore_session_draft"),
            path("<uuid:pk>/finish/", view(recording.finish), name="cowscore_recording_finish"),
            *super().get_urls(),
        ]

    def page(self, request: HttpRequest, obj: Session) -> HttpResponse:
        session = session_page.load(obj.pk)
        context = session_page.context(request, session)
        context["recording"] = recording.in_progress(request)
        context["may_delete"] = self.has_delete_permission(request, session)
        return self.render(request, "cowscore/admin/session.html", session_page.title(session), **context)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> deletion.Preview:
        return deletion.preview_sessions(objs)

    def delete_model(self, request: HttpRequest, obj: Session) -> None:
        prune.delete_sessions(Session.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Session]) -> None:
        prune.delete_sessions(queryset)


def _operation(pages: BrowsingAdmin, request: HttpRequest, pk: UUID, number: int) -> HttpResponse:
    access.require(request, access.VIEW_SESSIONS)
    session = session_page.load(pk)
    operations = Operation.objects.select_related("score").filter(session=session)
    operation = get_object_or_404(operations, number=min(number, session.operation_count + 1))
    return pages.render(
        request,
        "cowscore/admin/operation.html",
        f"Operation {number}",
        crumbs=[(session_page.title(session), pages.url("cowscore_session_change", pk))],
        **operation_page.context(request, session, operation),
    )
