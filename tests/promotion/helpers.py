"""Shared by the tests of policies, promotion and the review pages."""

from django.conf import settings
from django.test import override_settings

from cowscore_django import finish_session, open_session, operation
from evalsite.tracker.models import Issue


def configured(**keys):
    return override_settings(COWSCORE={**settings.COWSCORE, **keys})


def finished(*steps, **opening):
    """A closed session with one operation for each function."""
    session = open_session(**{"agent": "helper", **opening})
    for number, step in enumerate(steps, 1):
        with operation(session, f"step {number}"):
            step()
    finish_session(session)
    session.refresh_from_db()
    return session


def edit(pk, **values):
    """A step that saves an issue as the host's own code does, so `updated_at` moves too."""

    def step():
        issue = Issue.with_deleted.get(pk=pk)
        for name, value in values.items():
            setattr(issue, name, value)
        issue.save()

    return step


def new_issue(title="New"):
    return lambda: Issue.objects.create(project_id=1, state_id=1, title=title)


def issue(pk):
    return Issue.with_deleted.get(pk=pk)
