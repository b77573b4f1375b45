from io import StringIO
from uuid import uuid4

import pytest
from django.core.management import call_command

import cowscore_django


@pytest.fixture
def task(db):
    from cowscore_django.models import Task  # Django is not set up yet when this file is loaded

    return Task.objects.create(slug=f"grading-{uuid4().hex[:12]}", prompt="Do as the reference does.")


@pytest.fixture
def attempt(task, api):
    """Send (method, path, json) requests in a new session of `task`, and finish it without scoring."""

    def run(*requests, role="agent", user="agent"):
        session = cowscore_django.open_session(task, role=role)
        client = api(user, session=str(session.pk))
        saved = {}
        for method, path, *body in requests:
            given = body[0](saved) if body and callable(body[0]) else next(iter(body), None)
            response = client.request(method, path.format(**saved), json=given)
            if response.status_code == 201:
                saved["new"] = response.json()["id"]
        return cowscore_django.finish_session(session, score=False)

    return run


@pytest.fixture
def show(db):
    def run(session, *options):
        printed = StringIO()
        call_command("cowscore", "show", str(session.pk), *options, stdout=printed)
        return printed.getvalue()

    return run
