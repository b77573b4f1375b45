"""A task's `checks`: functions of the host's that look at a session's data, and may fail it with a sentence."""

import logging
from collections.abc import Callable

from django.db import DEFAULT_DB_ALIAS, OperationalError, transaction
from django.utils.module_loading import import_string

from cowscore_django.errors import Busy, TaskError
from cowscore_django.models import Session
from cowscore_django.redaction import Masker
from cowscore_django.suites.problems import Mistake
from cowscore_django.suites.tenants import in_tenant

logger = logging.getLogger("cowscore")

_LONGEST = 2000


def find(path: str) -> Callable[[Session], object]:
    try:
        function: Callable[[Session], object] = import_string(path)
    except (ImportError, ValueError, TypeError, SyntaxError) as error:
        raise Mistake(f"{path} cannot be imported: {error}.") from None
    if not callable(function):
        raise Mistake(f"{path} is not a function.")
    return function


def run(path: str, session: Session) -> str | None:
    """Inside the session. Whatever the check writes is taken back."""
    try:
        with transaction.atomic(DEFAULT_DB_ALIAS), in_tenant(session.frozen_task.get("tenant")):
            result = find(path)(session)
            transaction.set_rollback(True, DEFAULT_DB_ALIAS)
    except (OperationalError, Busy):  # it gave way, and is called again
        raise
    except Mistake as mistake:
        raise TaskError(f"The check {mistake}") from None
    except Exception as error:
        logger.exception("The check %s raised on session %s.", path, session.pk)
        raise TaskError(f"The check {path} raised {type(error).__name__}; the log has the traceback.") from error
    if result is not None and not (isinstance(result, str) and result.strip()):
        raise TaskError(f"The check {path} must return None to pass, or a sentence to fail.")
    return result and Masker().prose(result)[:_LONGEST]
