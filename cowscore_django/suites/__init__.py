"""Task files: their schema, loading, and expectations."""

from typing import Any

from cowscore_django.models import Session, Task


def freeze(task: Task, role: str) -> dict[str, Any]:
    """The task as a session opened now must see it. Runs on the real data; raises TaskError for the task's faults."""
    return {"slug": task.slug, "prompt": task.prompt}


def evaluate(session: Session) -> dict[str, Any]:
    """What the frozen task's expectations find. Runs inside the session, at finishing; may raise TaskError."""
    return {}
