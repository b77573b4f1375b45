"""Look at a session's data without adding to its journal, and find there what its task asks about."""

from bisect import bisect_left
from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar

from cowscore_django.context import within
from cowscore_django.errors import Conflict, TaskError
from cowscore_django.isolation.contention.retry import Retries
from cowscore_django.models import Operation, Session
from cowscore_django.sessions import operations
from cowscore_django.suites.conduct import checks
from cowscore_django.suites.expectations.real_data import RealData, Unanswered

_T = TypeVar("_T")


def look(session: Session, function: Callable[[], _T]) -> _T:
    """Call `function` on the data as of the session's `operation_count`. It is called again if it has to give way."""

    def once(retries: Retries) -> _T:
        entered = operations.entered(session.pk, session.operation_count, retries, session.setup_id)
        with entered as database, within(database.active):
            result = function()
            database.shared.check()
            return result

    return operations.with_retries(once)


def look_and_ask(session: Session, function: Callable[[RealData], _T]) -> _T:
    """As `look`, for a function that also asks about the data beneath the session."""
    real = RealData(session)
    while True:
        try:
            return look(session, lambda: function(real))
        except Unanswered as question:
            look(_as_of(session, 0), question.answer)


def with_checks(session: Session) -> dict[str, Any]:
    """The session's `findings`, with a breach for each of the task's `checks` that fails."""
    failed = [
        {"kind": "failed_check", "operation": _blame(path, session, sentence), "text": sentence}
        for path in session.frozen_task.get("checks", ())
        if (sentence := _check(path, session))
    ]
    return dict(session.findings | ({"breaches": [*session.findings.get("breaches", ()), *failed]} if failed else {}))


def _check(path: str, session: Session) -> str | None:
    return look(session, lambda: checks.run(path, session))


def _blame(path: str, session: Session, sentence: str) -> int | None:
    """The operation from which on the check gives this sentence. None if it did from the start."""
    wrote = Operation.objects.filter(session=session, changes__isnull=False).values_list("number", flat=True)
    numbers = [0, *sorted(set(wrote))]

    def fails_so(number: int) -> bool:
        try:
            return _check(path, _as_of(session, number)) == sentence
        except (TaskError, Conflict):  # it may take for granted a row that came later
            return False

    if fails_so(0):
        return None
    return numbers[bisect_left(numbers, True, hi=len(numbers) - 1, key=fails_so)] or None


def _as_of(session: Session, number: int) -> Session:
    earlier = copy(session)
    earlier.operation_count = number
    return earlier
