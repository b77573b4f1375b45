"""The Celery task. Its name is public, for hosts that route it to a queue of its own."""

from celery import shared_task
from django.db import InterfaceError, OperationalError


@shared_task(
    name="cowscore.score",
    ignore_result=True,
    acks_late=True,
    autoretry_for=(InterfaceError, OperationalError),
    retry_backoff=True,
    max_retries=6,
)
def score(session_id: str) -> None:
    from cowscore_django.grading.dispatch import score_once

    score_once(session_id)
