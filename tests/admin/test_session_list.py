"""Finding, sorting, ending and deleting sessions."""

import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from cowscore_django import references
from cowscore_django.admin import backlog
from cowscore_django.models import AuditEntry, Session
from tests.admin import stories

LIST = "/admin/cowscore/session/"


def listed(client, **query):
    return [str(session.pk) for session in client.get(LIST, query).context_data["cl"].result_list]


def test_a_request_is_found_as_the_timeline_prints_it(story, staff):
    client, task = staff(), story.task.slug
    assert listed(client, task=task, q="DELETE /api/issues/8/") == [story.reckless]
    assert listed(client, task=task, q="GET /api/issues/?search=nothing-like…") == [story.reckless]
    assert listed(client, task=task, q="sloppy patch /api/issues/14/") == [story.sloppy]
    assert listed(client, task=task, q="DELETE /api/issues/14/") == []


@pytest.mark.parametrize("page", ["session", "task", "run", "review", "auditentry"])
def test_a_nul_is_no_crash(staff, page):
    for query in ("status__exact=%00", "q=%00", "agent=a%00", "%00=a"):
        assert staff().get(f"/admin/cowscore/{page}/?{query}").status_code == 400


@pytest.fixture
def task(server):
    return stories.task_with_reference(server)[0]


def test_sorting_and_age(server, control, task, staff):
    good, bad, best = (stories.play(server, s, task=task.slug) for s in (stories.RIGHT, [stories.PLAN], stories.RIGHT))
    for session in (good, bad, best):
        control.score(session)
    unscored, client = control.open(task=task.slug), staff()
    query = {"task": task.slug, "role__exact": "agent"}
    assert listed(client, **query, o="4")[2:] == [bad, unscored]
    assert listed(client, **query, o="-5")[2:] == [bad, unscored]
    assert listed(client, **query, o="5")[::3] == [bad, unscored]
    Session.objects.filter(pk=bad).update(created_at=timezone.now() - timedelta(days=8))
    assert (listed(client, **query, older_than=7), listed(client, **query, older_than=30)) == ([bad], [])
    assert client.get(LIST, {"older_than": "1e99"}).status_code == 302


def test_a_filter_says_that_it_leaves_agents_out(staff):
    Session.objects.bulk_create(Session(agent=f"agent-{n}", expires_at=timezone.now()) for n in range(31))
    assert "search for others" in staff().get(LIST).content.decode()


def test_references_are_told_apart(story, staff):
    client = staff()
    assert "reference in use" in client.get(LIST, {"q": story.reference}).content.decode()
    references.retire(story.reference)
    references.adopt(story.sloppy)
    assert "former reference" in client.get(LIST, {"q": story.reference}).content.decode()
    assert "adopted as reference" in client.get(LIST, {"q": story.sloppy}).content.decode()


def test_a_reference_does_not_stop_a_delete_and_waiting_work_is_named(story, staff):
    client = staff("view_session", "delete_session")
    form = {"action": "delete_selected", "_selected_action": [story.reference, story.sloppy]}
    page = client.post(LIST, form).content.decode()
    assert f"Session {story.reference[:8]} (unnamed on {story.task.slug}) is a reference" in page
    assert "It awaits review" in page
    client.post(LIST, form | {"post": "yes"})
    assert [str(s.pk) for s in Session.objects.filter(pk__in=form["_selected_action"])] == [story.reference]


def test_who_may_end_an_open_session(control, staff):
    first, second, third = (control.open() for _ in range(3))
    assert staff("view_session").post(f"{LIST}{first}/end/").status_code == 403
    assert staff("view_session", "delete_session").post(f"{LIST}{first}/end/", {"finish": ""}).status_code == 403
    staff("view_session", "delete_session").post(f"{LIST}{first}/end/")
    control.finish(third)
    staff().post(LIST, {"action": "discard_selected", "_selected_action": [second, third]})
    assert [Session.objects.get(pk=pk).status for pk in (first, second, third)] == ["discarded"] * 2 + ["finished"]


def test_one_page_load_reads_only_some_of_a_backlog(server, staff, monkeypatch):
    monkeypatch.setattr(backlog, "_MOST", 1)
    agent, client = uuid.uuid4().hex, staff()
    for number in (21, 22):
        stories.play(server, [("PATCH", f"/api/issues/{number}/", {"title": agent})], agent=agent)
    for count in (1, 2):
        page = client.get("/admin/cowscore/auditentry/").content.decode()
        assert count == 2 or "have not been read yet" in page
        assert AuditEntry.objects.filter(agent=agent).count() == count
