import uuid
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Permission, User
from django.db import transaction
from django.test import Client

from tests.admin import stories


@pytest.fixture(scope="session")
def story(server, control):
    """A task with its reference, an attempt with one wrong step, and a reckless one."""
    task, reference = stories.task_with_reference(server)
    sloppy = stories.play(server, stories.CLOSES_INSTEAD_OF_CANCELLING, task=task.slug, agent="sloppy")
    reckless = stories.play(server, stories.RECKLESS, task=task.slug, agent="reckless")
    for session in (sloppy, reckless):
        assert control.score(session)["status"] == "scored"
    return SimpleNamespace(task=task, reference=reference, sloppy=sloppy, reckless=reckless)


@pytest.fixture
def staff(db):
    """`staff("view_session")` is a client with those permissions, `staff()` a superuser. All is rolled back."""

    def staff(*codenames):
        user = User.objects.create(username=uuid.uuid4().hex, is_staff=True, is_superuser=not codenames)
        user.user_permissions.set(Permission.objects.filter(content_type__app_label="cowscore", codename__in=codenames))
        assert user.user_permissions.count() == len(codenames)
        client = Client()
        client.force_login(user)
        return client

    with transaction.atomic():
        yield staff
        transaction.set_rollback(True)
