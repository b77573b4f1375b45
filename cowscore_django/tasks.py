"""Our Celery tasks, where `autodiscover_tasks()` looks for them."""

from cowscore_django.runs.runner.worker import trial_task
from cowscore_django.scoring.storage.worker import score

__all__ = ["score", "trial_task"]
