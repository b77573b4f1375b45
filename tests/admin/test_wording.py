"""A session's net effect in the host's own words."""

import json

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from cowscore_django.models import Review
from evalsite.tracker.models import Issue, Label
from tests.promotion.helpers import edit, finished, issue

pytestmark = pytest.mark.usefixtures("db")

WEB_6 = "WEB-6 Document the theme variables"


def new_issue():
    Issue.objects.create(project_id=1, state_id=2, title="Checkout is slow", priority="high").labels.add(1)


def relink():
    issue(6).labels.clear()
    issue(6).labels.add(3, 1)


CASES = {
    "an edit": (edit(6, state_id=2, cycle_id=1), f"{WEB_6}: state Backlog → Todo; cycle none → Sprint 11"),
    "free text": (edit(6, description="a;\nb"), f"{WEB_6}: description empty → “a; b”"),
    "a new row": (
        new_issue,
        "New issue WEB-21 Checkout is slow: project Web shop; priority High; state Todo; labels + bug",
    ),
    "a link added again": (relink, f"{WEB_6}: labels + bug"),
    "only stamps": (edit(6, updated_by_id=7), ""),
    "a soft delete": (edit(6, deleted_at=timezone.now()), f"Deletes issue {WEB_6}"),
    "a secret": (lambda: User.objects.filter(pk=6).update(password="a-new-hash"), "support: password changed"),
    "a delete comes first": (
        lambda: [*(Label.objects.create(name=name) for name in "abcd"), Label.objects.filter(pk=8).delete()],
        "Deletes label old\nNew label a\nNew label b\nAlso creates 2 labels",
    ),
}


@pytest.mark.parametrize(("step", "headline"), CASES.values(), ids=CASES)
def test_the_headline(step, headline):
    assert Review.objects.get(pk=finished(step).pk).headline == headline


def test_links_with_columns_of_their_own_that_are_soft_deleted_on_each_save(launch):
    site = launch.site(settings="tests.admin.planner.settings")
    told = site.manage("shell", "-c", "from tests.admin.planner.story import tell; tell()").stdout
    assert json.loads(told.splitlines()[-1]) == [
        ["WEB-7: assignees + Carol; labels + bug", ""],
        ["WEB-7: target date none → 2031-05-05; assignees + Bob (role Lead) − Ann", "confirm"],
    ]
