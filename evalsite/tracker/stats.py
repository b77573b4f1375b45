"""A project's figures, cached until one of its issues changes."""

from collections.abc import Iterable
from typing import Any

from django.core.cache import cache
from django.db.models import Count

from evalsite.tracker.models import Issue


def of_project(project_id: int) -> dict[str, Any]:
    figures: dict[str, Any] | None = cache.get(_key(project_id))
    if figures is None:
        issues = Issue.objects.filter(project=project_id)
        by_state = dict(issues.order_by("state").values_list("state__name").annotate(Count("pk")))
        figures = {"issues": sum(by_state.values()), "by_state": by_state}
        cache.set(_key(project_id), figures, timeout=300)
    return figures


def forget(project_ids: Iterable[int]) -> None:
    cache.delete_many([_key(pk) for pk in set(project_ids)])


def _key(project_id: int) -> str:
    return f"project-stats:{project_id}"
