"""Background tasks run after the view, inside the session; or are held for promotion; or are dropped."""

import json
from functools import partial
from typing import Any

from cowscore_django.effects.tasks import celery, django_tasks
from cowscore_django.hooks import on_import


def install() -> None:
    on_import("celery.app.base", celery.hook_app)
    on_import("celery.app.task", celery.hook_task)
    on_import("celery.app.control", celery.hook_control)
    for package in ("django.tasks", "django_tasks"):
        on_import(f"{package}.backends.base", partial(django_tasks.hook, package))


def release(payload: bytes) -> None:
    kept: dict[str, Any] = json.loads(payload)
    if kept["library"] == "celery":
        celery.release(payload)
    else:
        django_tasks.release(kept)
