"""Operations made of ORM code, for agents that run inside the host."""

from collections.abc import Iterator
from contextlib import contextmanager

from cowscore_django.isolation.contention.retry import Retries
from cowscore_django.models.ids import SessionRef, session_id_of
from cowscore_django.sessions.operations import attempt, next_turn


@contextmanager
def operation(session: SessionRef, label: str = "") -> Iterator[None]:
    """
    Run the block as one operation of the session. As in production, what it wrote before an exception stays.

    A block cannot be run again, so where a request would be retried this raises Busy, and nothing of it is kept.
    """
    raised = None
    with next_turn(session_id_of(session)) as turn, attempt(turn, Retries(repeatable=False)) as active:
        active.draft.label, active.draft.status_code = str(label)[:1000], 200
        try:
            yield
        except Exception as error:
            raised = error
            active.draft.fail(error)
    if raised:
        raise raised
