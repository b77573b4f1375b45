"""Finishing runs the host's code on a session's data: a task's checks, and the names of rows."""

import logging
from typing import Any
from uuid import UUID

from cowscore_django.conf import config
from cowscore_django.models import Session
from cowscore_django.models.ids import SessionRef
from cowscore_django.sessions import lifecycle
from cowscore_django.transport import remote

logger = logging.getLogger("cowscore")

CALL = "finish"
_CLOSED = (Session.Status.FINISHED, Session.Status.CONFLICTED, Session.Status.ERRORED)


def finish_session(session: SessionRef, answer: str | None = None, *, score: bool = True) -> Session:
    """As `sessions.finish_session`, but production's workers have the session server look inside."""
    return lifecycle.finish_with(_close, session, answer, score)


def _close(session_id: UUID, answer: str | None) -> bool:
    if config().enabled and remote.is_needed():
        try:
            return bool(remote.call(CALL, session_id, {"answer": answer})["closed"])
        except remote.Unreachable:  # a harness can still wind up its sessions
            logger.warning("No session server can be reached, so session %s is finished here.", session_id)
        except remote.BrokeOff:  # if it did close the session, scoring and review must still follow
            return lifecycle.close(session_id, answer) or lifecycle.get_session(session_id).status in _CLOSED
    return lifecycle.close(session_id, answer)


def run_here(session_id: UUID, arguments: dict[str, Any]) -> dict[str, Any]:
    return {"closed": lifecycle.close(session_id, arguments["answer"])}
