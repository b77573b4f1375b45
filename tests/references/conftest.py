import uuid

import pytest

from cowscore_django import finish_session, open_session, operation, suites

HEADERS = {"Authorization": "Token evalsite-token-agent"}


@pytest.fixture
def define(db):
    """Loads one task, again on each call."""
    slug = f"task-{uuid.uuid4().hex[:8]}"
    return lambda entry="": suites.load_text(f"tasks: [{{slug: {slug}, prompt: Do it, {entry}}}]")[0].task


def attempt(task, work=lambda: None, role="agent", answer=None):
    session = open_session(task, role)
    with operation(session):
        work()
    return finish_session(session, answer, score=False)
