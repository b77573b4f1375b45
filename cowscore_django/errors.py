"""Every error that cowscore raises. `code` and `status` are what an HTTP client sees."""

from django.db import NotSupportedError


class CowscoreError(Exception):
    code = "bad_request"
    status = 400


class BadRequest(CowscoreError):
    """An argument, id or body that cannot be used."""


class TaskError(CowscoreError):
    """A task file or a task is at fault, not an agent."""


class BadKey(CowscoreError):
    code, status = "bad_key", 401


class Rejected(CowscoreError):
    """A policy undid the operation. The session goes on."""

    code, status = "rejected", 403


class SessionRequired(CowscoreError):
    code, status = "session_required", 403


class OffLimits(CowscoreError):
    code, status = "off_limits", 403


class UnknownSession(CowscoreError):
    code, status = "unknown_session", 404


class UnknownTask(CowscoreError):
    code, status = "unknown_task", 404


class NotOpen(CowscoreError):
    """The session's status does not allow what was asked."""

    code, status = "not_open", 409


class Conflict(CowscoreError):
    """The session's changes no longer fit the real data or its schema."""

    code, status = "conflict", 409


class Undecidable(Conflict):
    """Production has moved so that no verdict would be true. The session becomes `conflicted`."""

    def __init__(self, reason: str, *, met_outside: bool = False) -> None:
        super().__init__(reason)
        self.met_outside = met_outside  # someone else has done the task, so another trial would be no better


class OverLimit(CowscoreError):
    code, status = "over_limit", 413


class Unsupported(CowscoreError, NotSupportedError):
    """The host tried something that a session cannot contain, so it was not run."""

    code, status = "unsupported", 501


class Disabled(CowscoreError):
    code, status = "disabled", 503


class Busy(CowscoreError):
    """Nothing of the operation was kept; it is safe to try again."""

    code, status = "busy", 503
