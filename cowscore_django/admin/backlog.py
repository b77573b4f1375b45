"""Sessions that the audit and the review queue have not read yet: open ones, and those that nobody finished."""

import time

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest

from cowscore_django.models import Session
from cowscore_django.promotion import audit

_MOST, _SECONDS = 25, 1.0


def catch_up_a_little(request: HttpRequest, sessions: QuerySet[Session]) -> None:
    """As much as one page load can afford, newest first. If that is not all, the page says so."""
    deadline, behind = time.monotonic() + _SECONDS, audit.behind(sessions, _MOST + 1)
    for done, session_id in enumerate(behind):
        if done == _MOST or time.monotonic() > deadline:
            advice = "Reload for more, or run `manage.py cowscore prune`, which reads them all."
            messages.warning(request, f"Some sessions have not been read yet, and are missing here. {advice}")
            return
        audit.read(session_id)
