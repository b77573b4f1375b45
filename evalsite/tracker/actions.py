"""What people do to issues. The API and the pages both come through here."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib.auth.models import User
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from evalsite.tracker import stats, tasks
from evalsite.tracker.models import Comment, Issue, State


@transaction.atomic
def save_issue(issue: Issue, values: Mapping[str, Any], user: User) -> Issue:
    created = issue.pk is None
    if created:
        issue.created_by = user
        issue.state = values.get("state") or State.objects.earliest("pk")
    for name in values.keys() - {"labels", "assignees"}:
        setattr(issue, name, values[name])
    issue.updated_by = user
    issue.save()

    if "labels" in values:
        issue.labels.set(values["labels"])
    if "assignees" in values:
        newcomers = set(values["assignees"]) - set(issue.assignees.all()) - {user}
        issue.assignees.set(values["assignees"])
        if addresses := sorted(newcomer.email for newcomer in newcomers):
            subject = f"{issue.key} was assigned to you"
            transaction.on_commit(lambda: send_mail(subject, issue.title, None, addresses))
    _announce([issue], user, "created" if created else "updated", sorted(values))
    return issue


@transaction.atomic
def update_issues(issues: Sequence[Issue], values: Mapping[str, Any], user: User) -> int:
    """One UPDATE for them all, so no model signal fires."""
    now = timezone.now()
    columns = {**values, "updated_by": user, "updated_at": now}
    if "state" in values:
        columns["completed_at"] = Coalesce("completed_at", Value(now)) if values["state"].closed else None
    _announce(issues, user, "updated", sorted(values))
    return Issue.objects.filter(pk__in=[issue.pk for issue in issues]).update(**columns)


@transaction.atomic
def delete_issues(issues: Sequence[Issue], user: User) -> int:
    ids = [issue.pk for issue in issues]
    transaction.on_commit(lambda: tasks.delete_descendants.delay(ids))
    _announce(issues, user, "deleted")
    return Issue.objects.filter(pk__in=ids).update(deleted_at=timezone.now())


@transaction.atomic
def add_comment(issue: Issue, body: str, user: User) -> Comment:
    comment = Comment.objects.create(issue=issue, body=body, author=user)
    if issue.watchers:
        transaction.on_commit(lambda: tasks.notify_watchers.delay(comment.pk))
    _announce([issue], user, "commented")
    return comment


def _announce(issues: Sequence[Issue], user: User, verb: str, changed: Sequence[str] = ()) -> None:
    def announce() -> None:
        stats.forget(issue.project_id for issue in issues)
        tasks.record_activity.delay([issue.pk for issue in issues], user.pk, verb, list(changed))

    transaction.on_commit(announce)
