"""Tasks in the admin. They are edited in their files; here they are read, and their references are managed."""

from typing import Any

from django.contrib.admin import display
from django.db import transaction
from django.db.models import Avg, Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.html import format_html_join
from django.utils.text import Truncator

from cowscore_django import suites
from cowscore_django.admin import access, deletion, filters, recording, references, session_page
from cowscore_django.admin.pages import BrowsingAdmin, page_of
from cowscore_django.models import Session, Task
from cowscore_django.templatetags.cowscore_admin import badge

_RECENT = 10
_REFERENCES = 5  # each is checked against the real data as the page is drawn


class TaskAdmin(BrowsingAdmin):
    list_display = ("slug", "short_prompt", "tag_list", "updated_at")
    list_filter = (filters.TagFilter,)
    search_fields = ("slug", "prompt")
    search_help_text = "Tasks come from files: manage.py cowscore load FILE"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Task]:
        return super().get_queryset(request).defer("definition")

    @display(description="prompt")
    def short_prompt(self, task: Task) -> str:
        return Truncator(task.prompt).chars(140)

    @display(description="tags")
    def tag_list(self, task: Task) -> str:
        return format_html_join(" ", "{}", ((badge(tag, "quiet"),) for tag in task.tags))

    def get_urls(self) -> list[URLPattern]:
        record = transaction.non_atomic_requests(self.view(recording.start))  # a set-up runs on other connections
        return [
            path("<int:pk>/record/", record, name="cowscore_task_record"),
            path("<int:pk>/retire/<uuid:session_id>/", self.view(references.retire), name="cowscore_task_retire"),
            *super().get_urls(),
        ]

    def page(self, request: HttpRequest, obj: Task) -> HttpResponse:
        every = sorted(suites.references_of(obj, retired=True), key=lambda each: each.retired)
        standings = page_of(request, every, "references", _REFERENCES)
        attempts = Session.objects.filter(task=obj, role=Session.Role.AGENT)
        return self.render(
            request,
            "cowscore/admin/task.html",
            obj.slug,
            task=obj,
            entry=suites.as_yaml(obj),
            checks={
                key: obj.definition.get(key) is not None
                for key in ("expect", "reference", "answer", "forbid", "checks")
            },
            sends_setup=any("method" in step for step in obj.definition.get("setup", ())),
            standings=standings,
            references=[(each, [] if each.retired else suites.staleness(each.session, obj)) for each in standings],
            totals=attempts.aggregate(
                sessions=Count("pk"),
                scored=Count("score"),
                passed=Count("score", filter=Q(score__passed=True)),
                overall=Avg("score__overall"),
            ),
            sessions=session_page.listed(attempts)[:_RECENT],
            recording=recording.in_progress(request),
            may=access.abilities(request),
            may_delete=self.has_delete_permission(request, obj),
        )

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> deletion.Preview:
        return deletion.preview_tasks(objs)
