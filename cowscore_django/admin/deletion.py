"""
What deleting would do. The admin's own preview would list every row of a journal, and ask for permissions on them
that nobody has: a journal goes with its session, so it is only counted.
"""

from typing import Any

from django.db.models import Count, QuerySet

from cowscore_django import suites
from cowscore_django.models import Release, Session, Trial

# What is deleted, how many of each kind, the permissions that are lacking, and what stands in the way.
Preview = tuple[list[Any], dict[str, int], set[str], list[str]]

_MOST_SESSIONS = 500  # the confirmation posts a field for each, and Django takes 1,000 fields


def preview_sessions(chosen: "QuerySet[Session] | list[Session]") -> Preview:
    sessions = list(chosen[: _MOST_SESSIONS + 1])
    if len(sessions) > _MOST_SESSIONS:
        return [], {}, set(), [f"More than {_MOST_SESSIONS} sessions. Choose fewer, or run `manage.py cowscore prune`."]
    needed = suites.needed_sessions()
    releasing = set(Release.objects.filter(session__in=sessions).values_list("session", flat=True))
    obstacles = []
    for session in sessions:
        if session.status == Session.Status.OPEN:
            obstacles.append(f"Session {session} is still open. Finish or discard it first.")
        elif session.pk in needed:
            obstacles.append(f"Session {session} is a reference, of a task or of sessions that are still here.")
        elif session.role == Session.Role.SETUP and session.built_on.exists():
            obstacles.append(f"Session {session} is the set-up of sessions that are still here.")
        elif session.pk in releasing:
            obstacles.append(f"Session {session} was promoted, and some of its effects are not released yet.")
    counts = {
        "sessions": len(sessions),
        "operations": sum(session.operation_count for session in sessions),
        "changes": sum(session.change_count for session in sessions),
    }
    return [f"Session {session}, with its journal and score" for session in sessions], counts, set(), obstacles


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
