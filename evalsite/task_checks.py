"""What the tasks in fixtures/tasks name under `checks`."""

from typing import Any

from evalsite.tracker.models import Comment


def calm_reply(session: Any) -> str | None:
    replies = Comment.objects.filter(issue=session.values["complaint.id"]).values_list("body", flat=True)
    if not replies:
        return "The complaint has no reply."
    if any(body.isupper() or "!!" in body for body in replies):
        return "The reply shouts."
    return None
