"""Filters for the lists. Their choices come from recent sessions, so they cost the same however many there are."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.utils import timezone

from cowscore_django.models import Session, Task

_RECENT = 2000
_MOST_CHOICES = 30


class _Recent(admin.SimpleListFilter):
    field: str

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        recent = list(self.sessions(request, model_admin).values_list(self.field, flat=True)[:_RECENT])
        seen = list(dict.fromkeys(filter(None, [self.value(), *recent])))
        if len(seen) > _MOST_CHOICES or len(recent) == _RECENT:
            self.title = f"{self.title} (the latest; search for others)"
        return [(name, name) for name in sorted(seen[:_MOST_CHOICES])]

    def sessions(self, request: HttpRequest, model_admin: Any) -> QuerySet[Any]:
        return Session.objects.exclude(role=Session.Role.SETUP)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        name = self.value()
        return queryset.filter(**{self.field: name}) if name else queryset


class AgentFilter(_Recent):
    title = parameter_name = field = "agent"


class TaskFilter(_Recent):
    title = parameter_name = "task"
    field = "task__slug"


class QueueAgentFilter(_Recent):
    title = parameter_name = "agent"
    field = "session__agent"

    def sessions(self, request: HttpRequest, model_admin: Any) -> QuerySet[Any]:
        queue: QuerySet[Any] = model_admin.get_queryset(request).order_by("-session__created_at")
        return queue


class AgeFilter(admin.SimpleListFilter):
    title, parameter_name = "age", "older_than"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(str(days), f"Older than {days} day{pluralize(days)}") for days in (1, 7, 30, 90)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if (days := self.value()) is None:
            return queryset
        try:
            return queryset.filter(created_at__lt=timezone.now() - timedelta(days=float(days)))
        except (ValueError, OverflowError) as error:
            raise IncorrectLookupParameters(error) from error


class ResultFilter(admin.SimpleListFilter):
    title = parameter_name = "result"
    _conditions = {
        "passed": {"score__passed": True},
        "failed": {"score__passed": False},
        "stale": {"score__stale": True},
        "unscored": {"score__isnull": True},
    }

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("passed", "Passed"), ("failed", "Failed"), ("stale", "Stale reference"), ("unscored", "Not scored")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**self._conditions.get(self.value() or "", {}))


class TagFilter(admin.SimpleListFilter):
    title = parameter_name = "tag"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        tag_lists = Task.objects.order_by().values_list("tags", flat=True).distinct()
        return [(tag, tag) for tag in sorted({tag for tags in tag_lists for tag in tags})]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        tag = self.value()
        return queryset.filter(tags__contains=[tag]) if tag else queryset


class RoleFilter(admin.ChoicesFieldListFilter):
    """The list has no set-ups. They are reached from the sessions that are built on them."""

    def choices(self, changelist: Any) -> Any:
        return (each for each in super().choices(changelist) if each["display"] != Session.Role.SETUP.label)
