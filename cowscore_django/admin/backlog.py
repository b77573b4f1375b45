"""Sessions that the audit and the review queue have not read yet: open ones, and those that nobody finished."""

import time

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest

from cowscore_django.models import Session
from cowscore_django.promotion import audit

_MOST, _SECONDS, _LATEST = 25, 1.0, 1000
_UNFINISHED = (Session.Status.OPEN, Session.Status.EXPIRED, Session.Status.CONFLICTED)


def catch_up_a_little(request: HttpRequest, sessions: QuerySet[Session]) -> None:
    """As much as one page load can afford, newest first. If that is not all, the page says so."""
    deadline = time.monotonic() + _SECONDS
    # Finishing reads a session, unless its process dies just then. So of finished ones, only the latest are looked at.
    parts = sessions.filter(status__in=_UNFINISHED), sessions.filter(pk__in=Session.objects.values("pk")[:_LATEST])
    behind = dict.fromkeys(session_id for part in parts for session_id in audit.behind(part, _MOST + 1))
    for done, session_id in enumerate(behind):
        if done == _MOST or time.monotonic() > deadline:
            advice = "Reload for more, or run `manage.py cowscore prune`, which reads them all."
            messages.warning(request, f"Some sessions have not been read yet, and are missing here. {advice}")
            return
        audit.read(session_id)
