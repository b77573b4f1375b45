from celery import shared_task
from django.conf import settings
from django.core.mail import send_mail
from django.utils import timezone

from evalsite.tracker import stats
from evalsite.tracker.models import Activity, Comment, Issue


@shared_task
def record_activity(issue_ids: list[int], actor_id: int, verb: str, changed: list[str]) -> None:
    Activity.objects.bulk_create(
        Activity(issue_id=pk, actor_id=actor_id, verb=verb, changed=changed) for pk in issue_ids
    )
    if settings.TRACKER_WEBHOOK_URL:
        call_webhook.delay(f"issue.{verb}", issue_ids)


@shared_task
def call_webhook(event: str, issue_ids: list[int]) -> None:
    import requests

    requests.post(
        settings.TRACKER_WEBHOOK_URL, json={"event": event, "issues": issue_ids}, timeout=5
    ).raise_for_status()


@shared_task
def delete_descendants(issue_ids: list[int]) -> None:
    """Follow a delete down to comments and sub-issues, a generation to a job."""
    now = timezone.now()
    Comment.objects.filter(issue__in=issue_ids).update(deleted_at=now)
    if children := dict(Issue.objects.filter(parent__in=issue_ids).values_list("pk", "project")):
        Issue.objects.filter(pk__in=children).update(deleted_at=now)
        stats.forget(children.values())
        delete_descendants.delay(list(children))


@shared_task
def notify_watchers(comment_id: int) -> None:
    comment = Comment.with_deleted.select_related("issue__project").get(pk=comment_id)
    send_mail(f"New comment on {comment.issue.key}", comment.body, None, comment.issue.watchers)
