from uuid import uuid4

import pytest

from cowscore_django import finish_session, open_session
from cowscore_django.models import Task


@pytest.fixture
def task(db):
    return Task.objects.create(slug=f"grading-{uuid4().hex[:12]}", prompt="Do as the reference does.")


@pytest.fixture
def attempt(task, api):
    """Send (method, path, json) requests in a new session of `task`, and finish it without scoring."""

    def run(*requests, role="agent", user="agent"):
        session = open_session(task, role=role)
        client = api(user, session=str(session.pk))
        saved = {}
        for method, path, *body in requests:
            given = body[0](saved) if body and callable(body[0]) else next(iter(body), None)
            response = client.request(method, path.format(**saved), json=given)
            if response.status_code == 201:
                saved["new"] = response.json()["id"]
        return finish_session(session, score=False)

    return run
