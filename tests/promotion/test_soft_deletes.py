"""A session's soft delete conflicts with production as a hard delete does."""

import pytest
from django.utils import timezone

from cowscore_django import promote_session
from evalsite.tracker.models import Activity, Comment
from tests.promotion.helpers import edit, finished, issue
from tests.promotion.test_promoting import refusal

pytestmark = pytest.mark.usefixtures("db", "restore_seed")


def soft_delete():
    edit(3, deleted_at=timezone.now())()


def comment(**values):
    return Comment.objects.create(issue_id=3, body="Hello", **values)


def test_a_row_that_production_edited_is_not_soft_deleted():
    session = finished(soft_delete)
    edit(3, priority="urgent")()
    [clash] = refusal(session, by="reviewer").conflicts
    assert (clash.kind, clash.column) == ("changed", "priority")
    assert (clash.before, clash.agent, clash.production) == ("low", "(deleted)", "urgent")


def test_a_row_that_production_gave_a_child_is_not_soft_deleted():
    session = finished(soft_delete)
    new = comment()
    [clash] = refusal(session, by="reviewer").conflicts
    assert clash.kind == "referenced"
    assert f"tracker.Comment (id={new.pk})" in clash.detail


def test_old_deleted_and_ignored_children_are_no_conflict():
    comment()
    session = finished(soft_delete)
    comment(deleted_at=timezone.now())
    Activity.objects.create(issue_id=3, verb="seen")
    edit(3)()
    promote_session(session, by="reviewer")
    assert issue(3).deleted_at


def test_the_sessions_own_promoted_work_is_no_conflict():
    session = finished(edit(3, title="Mine"), soft_delete, comment)
    promote_session(session, [1, 3])
    promote_session(session, by="reviewer")
    assert issue(3).deleted_at
