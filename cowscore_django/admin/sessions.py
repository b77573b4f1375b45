"""Sessions in the admin: the list, and the addresses of the pages under it."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.admin import display
from django.contrib.admin.views.main import ChangeList
from django.db import transaction
from django.db.models import Case, F, QuerySet, Value, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html

from cowscore_django.admin import (
    access,
    deletion,
    ending,
    filters,
    operation_page,
    recording,
    references,
    session_page,
    session_search,
)
from cowscore_django.admin.pages import BrowsingAdmin
from cowscore_django.maintenance import prune
from cowscore_django.models import Operation, Session
from cowscore_django.scoring.report.texts import figure
from cowscore_django.templatetags.cowscore_admin import badge, result, short_id

_RESULT = Case(
    When(score__passed=True, then=Value("1")), When(score__passed=False, then=Value("2")), default=F("status")
)


class _UnscoredLast(ChangeList):
    """Whichever way Overall is sorted."""

    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        overall = F("score__overall")
        ways = {"score__overall": overall.asc(nulls_last=True), "-score__overall": overall.desc(nulls_last=True)}
        return [ways.get(way, way) if isinstance(way, str) else way for way in super().get_ordering(request, queryset)]


class SessionAdmin(BrowsingAdmin):
    list_display = ("short", "agent_name", "task_slug", "result_badges", "overall", "operations", "opened")
    list_filter = (
        filters.ResultFilter,
        "status",
        ("role", filters.RoleFilter),
        filters.AgentFilter,
        filters.TaskFilter,
        filters.AgeFilter,
        "created_at",
    )
    actions = (deletion.delete_selected, ending.discard_selected)
    delete_selected_confirmation_template = "cowscore/admin/delete_sessions.html"
    search_fields = ("agent",)  # turns the box on; `get_search_results` decides
    search_help_text = "An agent, a task, the start of an id, or a request, such as PATCH /api/issues/7/."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Session]:
        return session_page.with_standing(session_page.listed(super().get_queryset(request)))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Session], search_term: str
    ) -> tuple[QuerySet[Session], bool]:
        # Here, so that a set-up's own page still opens.
        return session_search.matching(queryset.exclude(role=Session.Role.SETUP), search_term), False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return _UnscoredLast

    @display(description="session")
    def short(self, session: Session) -> str:
        return format_html('<span class="cow-mono">{}</span>', short_id(session.pk))

    @display(description="agent", ordering="agent")
    def agent_name(self, session: Session) -> str:
        mark = badge(*standing) if (standing := session_page.as_reference(session)) else ""
        return format_html('<span class="cow-wrap">{}</span> {}', session.agent, mark)

    @display(description="task", ordering="task__slug")
    def task_slug(self, session: Session) -> str | None:
        return session.task.slug if session.task else None

    @display(description="result", ordering=_RESULT)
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
            path("<uuid:pk>/finish/", recording.finish, {"pages": self}, name="cowscore_recording_finish"),
            path("<uuid:pk>/end/", transaction.non_atomic_requests(view(ending.end)), name="cowscore_session_end"),
            *super().get_urls(),
        ]

    def page(self, request: HttpRequest, obj: Session) -> HttpResponse:
        session = session_page.load(obj.pk)
        context = session_page.context(request, session)
        context["recording"] = recording.in_progress(request)
        context["may_end"] = ending.ways(request, session)
        context["may_delete"] = self.has_delete_permission(request, session)
        return self.render(request, "cowscore/admin/session.html", session_page.title(session), **context)

    def has_discard_permission(self, request: HttpRequest) -> bool:
        return access.may(request, ending.DISCARD)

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
