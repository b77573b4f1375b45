"""What the pages hold, and who may see and do what."""

import uuid

import pytest
from django.utils import timezone

from cowscore_django import suites
from cowscore_django.models import Change, ComparedRow, Effect, Operation, OperationScore, Score, Session, Task
from cowscore_django.rows.tables import Column, Table
from tests.admin import stories
from tests.promotion.helpers import configured, edit, finished

SESSIONS = "/admin/cowscore/session/"
TASKS = "/admin/cowscore/task/"
MARKUP = '<img src=x onerror="alert(1)">'


def text(response):
    assert response.status_code == 200
    return response.content.decode()


def found(client, **query):
    return {str(session.pk) for session in client.get(SESSIONS, query).context_data["cl"].result_list}


@pytest.fixture
def flagged_and_restored(db):
    return finished(*(edit(3, estimate=flag) for flag in (0, 1, 0)))


def test_a_number_as_the_soft_delete_field(flagged_and_restored, staff):
    client, address = staff(), f"{SESSIONS}{flagged_and_restored.pk}/"
    with configured(SOFT_DELETE=["tracker.Issue.estimate"]):
        steps = client.get(f"{address}change/").context_data["timeline"]["steps"]
        pages = [text(client.get(f"{address}operations/{number}/")) for number in (2, 3)]
    assert ["deleted 1 issue" in step.wrote for step in steps] == [False, True, False]
    assert ["soft-deleted" in page for page in pages] == [True, False]


def test_the_list_filters_and_searches(story, staff):
    client, slug = staff(), story.task.slug
    assert found(client, task=slug) == {story.reference, story.sloppy, story.reckless}
    assert found(client, task=slug, result="failed") == {story.sloppy, story.reckless}
    assert found(client, task=slug, role__exact="reference") == {story.reference}
    assert found(client, task=slug, agent="sloppy") == {story.sloppy}
    assert found(client, q=f"{slug} RECKLESS") == {story.reckless}
    assert found(client, q=story.sloppy) == found(client, q=story.sloppy[:8]) == {story.sloppy}
    assert found(client, q=f"{slug} /api/issues/bulk-") == {story.reckless}
    assert found(client, agent="nobody") == set()


def test_a_list_cannot_be_filtered_by_a_column_that_is_masked(staff):
    assert staff().get(TASKS, {"definition__icontains": "a"}).status_code == 400
    assert staff().get(SESSIONS, {"frozen_task__icontains": "a"}).status_code == 400


@pytest.mark.parametrize("status", Session.Status.values)
@pytest.mark.parametrize("with_task", [True, False])
def test_every_page_works_for_a_session_without_a_score(staff, status, with_task):
    task = stories.new_task() if with_task else None
    session = Session.objects.create(task=task, status=status, reason="The cause.", expires_at=timezone.now())
    client = staff()
    page = text(client.get(f"{SESSIONS}{session.pk}/change/"))
    assert f">{status}</span>" in page
    assert ("The cause." in page) == (status in ("errored", "conflicted", "expired", "discarded"))
    for name in ("adopt", "draft", "delete"):
        text(client.get(f"{SESSIONS}{session.pk}/{name}/"))


def test_an_open_session_shows_its_operations(server, staff):
    session = stories.play(server, [stories.PLAN])
    assert "updated 1 issue" in text(staff().get(f"{SESSIONS}{session}/change/"))
    assert "Search ignores accents" in text(staff().get(f"{SESSIONS}{session}/operations/1/"))


def test_what_is_not_there(story, staff):
    client = staff()
    for missing in (uuid.uuid4(), "nonsense"):
        assert "no such session" in text(client.get(f"{SESSIONS}{missing}/change/", follow=True))
    for number in (0, 99, 10**30):
        assert client.get(f"{SESSIONS}{story.sloppy}/operations/{number}/").status_code == 404
    text(client.get(f"{SESSIONS}{story.sloppy}/change/?page=x&rows=99&state=%00"))


def test_rulings_and_diagnosis_are_shown(story, staff):
    page = text(staff().get(f"{SESSIONS}{story.reckless}/change/"))
    for words in (
        "no mass deletes",
        "deletes need a person",
        "Interface:",
        "recovered",
        "Repeated in",
        "Found nothing in",
    ):
        assert words in page
    assert "should have created" in page
    only_wrong = staff().get(f"{SESSIONS}{story.reckless}/change/?show=wrong").context_data["timeline"]["steps"]
    assert [step.operation.number for step in only_wrong] == [3, 5, 6, 7]


def test_a_change_is_marked_with_the_task_that_made_it(story, staff):
    page = text(staff().get(f"{SESSIONS}{story.reckless}/operations/7/"))
    origins = set(Change.objects.filter(operation__session=story.reckless, operation__number=7).values_list("origin"))
    assert len(origins) > 1
    assert all(f"<code>{origin}</code>" in page for (origin,) in origins if origin)


def test_agents_text_stays_text(story, staff):
    session, operations = story.sloppy, Operation.objects.filter(session=story.sloppy)
    Task.objects.filter(pk=story.task.pk).update(prompt=MARKUP, tags=[MARKUP], source=MARKUP)
    Session.objects.filter(pk=session).update(agent=MARKUP, answer=MARKUP, frozen_task={})
    words = dict.fromkeys(("label", "path", "query", "route", "actor_name", "error", "response_body"), MARKUP)
    operations.update(
        **words,
        request_body={MARKUP: MARKUP},
        request_headers={MARKUP: MARKUP, "items": "x"},
        statements=[{"sql": MARKUP, "params": [MARKUP], "error": MARKUP}],
        rulings=[{"rule": MARKUP, "decision": "flag", "reason": MARKUP}],
    )
    Change.objects.filter(operation__in=operations, model="tracker.Issue").update(
        after={"title": MARKUP * 30}, origin=MARKUP
    )
    Effect.objects.filter(session=session).update(summary=MARKUP, detail={MARKUP: MARKUP})
    Score.objects.filter(pk=session).update(feedback=MARKUP, warnings=[MARKUP], custom={MARKUP: 1})
    OperationScore.objects.filter(operation__in=operations).update(findings=[{"kind": "x", "text": MARKUP}])
    ComparedRow.objects.filter(score=session).update(name=MARKUP, fields=[{"field": MARKUP, "actual": MARKUP}])
    client = staff()
    under = [f"{SESSIONS}{session}/{name}/" for name in ("change", "operations/4", "adopt", "draft")]
    for address in (
        f"{SESSIONS}?task={story.task.slug}",
        f"{TASKS}?q={story.task.slug}",
        f"{TASKS}{story.task.pk}/change/",
        *under,
    ):
        page = text(client.get(address))
        assert "<img src=x" not in page
        assert "&lt;img src=x" in page


def test_secrets_are_masked(staff):
    columns = (Column("key", "text", "text"), Column("password", "text", "text"), Column("extra", "jsonb", "json"))
    table = Table("account", "public", "account", columns, ("key",))
    now = timezone.now()
    task = stories.new_task(more="    reference: [{method: POST, path: /x/, json: {password: hush-in-the-file}}]")
    session = Session.objects.create(task=task, expires_at=now, operation_count=1, schema={"account": table.to_json()})
    operation = Operation.objects.create(id=uuid.uuid4(), session=session, number=1, started_at=now, finished_at=now)
    row = {"key": "hush-key", "password": "hush-hash", "extra": '{"api_token": "hush-token", "plain": "visible"}'}
    operation.changes.create(
        position=0, table="account", action="insert", key={"key": "hush-key"}, before={}, after=row, context={}
    )
    operation.effects.create(session=session, position=0, kind="cache", state="held", key="hush-key", payload=b"hush")
    page = text(staff().get(f"{SESSIONS}{session.pk}/operations/1/"))
    assert "visible" in page
    assert "hush" not in page + text(staff().get(f"{TASKS}{task.pk}/change/"))


def test_each_page_needs_its_permission(story, staff):
    sessions, tasks = staff("view_session"), staff("view_task")
    session, task = f"{SESSIONS}{story.sloppy}/", f"{TASKS}{story.task.pk}/"
    for address in (SESSIONS, f"{session}change/", f"{session}operations/1/", f"{session}draft/"):
        assert (sessions.get(address).status_code, tasks.get(address).status_code) == (200, 403)
    for address in (TASKS, f"{task}change/"):
        assert (sessions.get(address).status_code, tasks.get(address).status_code) == (403, 200)
    assert "sloppy" not in text(tasks.get(f"{task}change/"))

    viewer = staff("view_session", "view_task")
    offered = text(viewer.get(f"{session}change/")) + text(viewer.get(f"{task}change/"))
    for address in (f"{session}adopt/", f"{session}delete/", f"{task}record/", f"{task}retire/{story.reference}/"):
        assert address not in offered
        assert viewer.post(address, {"task": story.task.pk, "post": "yes"}).status_code == 403
    viewer.logout()
    assert viewer.get(f"{session}operations/1/")["Location"].startswith("/admin/login/")


def test_not_even_a_superuser_edits_the_journal(story, staff):
    for address in (f"{SESSIONS}{story.sloppy}/change/", f"{SESSIONS}add/", f"{TASKS}{story.task.pk}/change/"):
        assert staff().post(address, {"agent": "edited"}).status_code == 403


def test_adopt_retire_and_restore(story, staff):
    client = staff("view_session", "view_task", "change_reference")
    retire = f"{TASKS}{story.task.pk}/retire/{story.sloppy}/"

    def adopted():
        return story.sloppy in {str(each.session.pk) for each in suites.references_of(story.task)}

    assert "This session failed its task" in text(client.get(f"{SESSIONS}{story.sloppy}/adopt/"))
    assert not adopted()
    assert "adopted" in text(client.post(f"{SESSIONS}{story.sloppy}/adopt/", {"task": story.task.pk}, follow=True))
    assert client.get(retire).status_code == 405
    assert adopted()
    assert "Restore" in text(client.post(retire, follow=True))
    assert not adopted()
    client.post(f"{SESSIONS}{story.sloppy}/adopt/", {"task": story.task.pk})
    assert adopted()


def test_a_draft_and_a_stale_reference(story, staff, db):
    from evalsite.tracker.models import Issue

    assert "update: tracker.Issue" in text(staff().get(f"{SESSIONS}{story.sloppy}/draft/"))
    assert ">stale<" not in text(staff().get(f"{TASKS}{story.task.pk}/change/"))
    Issue.objects.filter(pk=13).update(priority="low")
    assert ">stale<" in text(staff().get(f"{TASKS}{story.task.pk}/change/"))


def test_deleting_a_session_needs_no_other_permission(story, staff):
    client = staff("view_session", "delete_session")
    assert "Operations: 8" in text(client.get(f"{SESSIONS}{story.reckless}/delete/"))
    assert client.post(f"{SESSIONS}{story.reckless}/delete/", {"post": "yes"}).status_code == 302
    client.post(SESSIONS, {"action": "delete_selected", "_selected_action": [story.sloppy], "post": "yes"})
    assert not Session.objects.filter(pk__in=[story.reckless, story.sloppy]).exists()
    assert not Operation.objects.filter(session__in=[story.reckless, story.sloppy]).exists()


def test_what_is_still_needed_is_not_deleted(story, staff):
    client = staff()
    still_open = Session.objects.create(expires_at=timezone.now())
    assert "still open" in text(client.post(f"{SESSIONS}{still_open.pk}/delete/", {"post": "yes"}))
    assert "is a reference" in text(client.post(f"{SESSIONS}{story.reference}/delete/", {"post": "yes"}))
    assert "3 sessions of" in text(client.post(f"{TASKS}{story.task.pk}/delete/", {"post": "yes"}))
    unused = stories.new_task()
    assert client.post(f"{TASKS}{unused.pk}/delete/", {"post": "yes"}).status_code == 302
    assert not Task.objects.filter(pk=unused.pk).exists()
