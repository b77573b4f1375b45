"""Who may see and do what."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

# The admin lets whoever may change a model view it too.
VIEW_SESSIONS = ("cowscore.view_session", "cowscore.change_session")
VIEW_TASKS = ("cowscore.view_task", "cowscore.change_task")
VIEW_RUNS = ("cowscore.view_run", "cowscore.change_run")
CHANGE_REFERENCES = ("cowscore.change_reference",)


def may(request: HttpRequest, permissions: tuple[str, ...]) -> bool:
    user: Any = request.user
    return any(user.has_perm(permission) for permission in permissions)


def require(request: HttpRequest, *needs: tuple[str, ...]) -> None:
    if not all(may(request, permissions) for permissions in needs):
        raise PermissionDenied


def abilities(request: HttpRequest) -> dict[str, bool]:
    """For a template, to offer only the links and buttons that would work."""
    return {
        "view_sessions": may(request, VIEW_SESSIONS),
        "view_tasks": may(request, VIEW_TASKS),
        "change_references": may(request, CHANGE_REFERENCES),
    }


def username(request: HttpRequest) -> str:
    return str(request.user.get_username())
