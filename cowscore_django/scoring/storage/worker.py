"""The Celery task. Its name is public, for hosts that route it to a queue of its own."""

from celery import shared_task
from django.db import InterfaceError, OperationalError

from cowscore_django import context
from cowscore_django.scoring.storage.store import score_once


@shared_task(
    name="cowscore.score",
    ignore_result=True,
    acks_late=True,
    autoretry_for=(InterfaceError, OperationalError),
    retry_backoff=True,
    max_retries=6,
)
def score(session_id: str) -> None:
    context.note_serving_production()
    score_once(session_id)
