"""Ask, from inside a session, about the data beneath it."""

import json
from collections.abc import Callable
from typing import Any, TypeVar, cast

from cowscore_django.context import outside
from cowscore_django.models import Session
from cowscore_django.suites.expectations import subjects
from cowscore_django.suites.tenants import in_tenant

_T = TypeVar("_T")


class Unanswered(Exception):
    """Call `answer` on the set-up's data, and then evaluate the session again."""

    def __init__(self, answer: Callable[[], None]) -> None:
        self.answer = answer


class RealData:
    """
    That is the real data, unless the session has a set-up. Those rows are part of what the session started from, and no
    second transaction can hold them while the session's does. So the question is raised, and answered between two
    looks.
    """

    def __init__(self, session: Session) -> None:
        self._tenant, self._has_setup = session.frozen_task.get("tenant"), session.setup_id is not None
        self._answers: dict[str, Any] = {}

    def ask(self, entry: dict[str, Any], topic: str, about: Any, question: Callable[[], _T]) -> _T:
        """`entry` is one of the frozen task's. With `topic` and `about` it identifies the question."""

        def put() -> _T:
            with in_tenant(self._tenant), subjects.blaming(f"The lookups on {entry['model']}"):
                return question()

        if not self._has_setup:
            with outside():
                return put()
        key = json.dumps([id(entry), topic, about])
        if key not in self._answers:
            raise Unanswered(lambda: self._answers.update({key: put()}))
        return cast(_T, self._answers[key])
