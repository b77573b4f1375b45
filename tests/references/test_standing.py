import pytest
from django.utils import timezone

from cowscore_django import finish_session, open_session, references, score_session, suites
from cowscore_django.errors import BadRequest, NotOpen, TaskError
from cowscore_django.sessions import discard_session
from evalsite.tracker.models import Comment, Issue, Label
from tests.references.conftest import attempt


def prioritise(priority):
    return lambda: Issue.objects.filter(pk=7).update(priority=priority)


def used(task):
    return {standing.session.pk for standing in suites.references_of(task) if standing.used}


def test_references_are_alternatives_until_retired_or_discarded(define):
    task = define()
    high, urgent, medium = (attempt(task, prioritise(name), "reference") for name in ("high", "urgent", "medium"))
    open_session(task, "reference")
    earlier = attempt(task, prioritise("high"))
    assert score_session(earlier).reference_id == high.pk

    references.retire(high)
    discard_session(medium)
    assert used(task) == {urgent.pk}
    assert not score_session(attempt(task, prioritise("high"))).passed
    assert score_session(earlier).passed
    assert {high.pk, urgent.pk} <= suites.needed_sessions()
    assert earlier.pk not in suites.needed_sessions()

    assert references.adopt(high).kind == "recorded"
    assert used(task) == {high.pk, urgent.pk}


def test_any_finished_session_can_be_adopted(define):
    task, session = define(), attempt(None, prioritise("high"))
    with pytest.raises(BadRequest, match="has no task"):
        references.adopt(session)
    with pytest.raises(BadRequest, match="not a reference"):
        references.retire(session, task)
    with pytest.raises(NotOpen, match="Finish it first"):
        references.adopt(open_session(task))
    assert references.adopt(session, task.slug).session.role == "agent"
    assert score_session(attempt(task, prioritise("high"))).passed
    references.retire(session)
    assert used(task) == set()


def test_a_session_keeps_the_task_and_the_rows_that_it_opened_with(define, restore_seed):
    task = define("expect: [{update: tracker.Issue, where: {priority: urgent}, set: {estimate__gt: 2}}]")
    session = open_session(task)
    Issue.objects.filter(pk=7).update(priority="urgent")
    later = open_session(task)
    define("answer: never")
    assert score_session(finish_session(session, score=False)).passed
    assert not score_session(finish_session(later, score=False)).passed


def test_staleness_follows_scored_columns_and_reaches_the_score(define, restore_seed):
    def work():
        prioritise("high")()
        Comment.objects.create(issue_id=6, body="Noted")
        Label.objects.filter(name="old").delete()

    task = define("ignore: [tracker.Issue.estimate]")
    reference = attempt(task, work, "reference")
    fresh = attempt(task, work)
    Issue.objects.filter(pk=7).update(sort_order=1, estimate=9, updated_at=timezone.now())
    Issue.objects.filter(pk=6).update(title="Only pointed at")
    assert suites.staleness(reference) == []

    Issue.objects.filter(pk=7).update(due_date="2025-05-01", watchers=[])
    Issue.objects.filter(pk=6).update(deleted_at=timezone.now())
    Label.objects.filter(name="old").delete()
    assert sorted(suites.staleness(reference)) == [
        "tracker.Issue 6 has been deleted.",
        "tracker.Issue 7 has changed: watchers, due_date.",
        "tracker.Label 8 has been deleted.",
    ]
    assert score_session(attempt(task, work)).stale
    assert not score_session(fresh).stale


def test_a_reference_is_stale_once_production_has_made_its_link(define, restore_seed):
    def work():
        Issue.objects.get(pk=3).labels.clear()
        Issue.objects.get(pk=3).labels.add(1, 2)

    reference = attempt(define(), work, "reference")
    assert suites.staleness(reference) == []
    Issue.objects.get(pk=3).labels.add(2)
    [sentence] = suites.staleness(reference)
    assert "same issue and label" in sentence


def test_a_recording_with_a_failed_write_is_flagged(define, api):
    def record(*priorities):
        session = open_session(task, "reference")
        for priority in priorities:
            api(session=session.pk).patch("/api/issues/7/", json={"priority": priority})
        return finish_session(session, score=False)

    task = define()
    record("hihg")
    with pytest.raises(TaskError, match="answered 400"):
        score_session(attempt(task))
    assert [problem.code for problem in references.check(task).problems] == ["request_failed"]

    made_good = record("hihg", "high")
    assert used(task) == {made_good.pk}
    assert suites.references_of(task)[0].flags == ("Operation 1 (PATCH /api/issues/7/) answered 400.",)


def test_adopt_verb_drafts_adopts_and_retires(define, cowscore):
    def work():
        issue = Issue.objects.get(pk=3)
        issue.labels.set([1, Label.objects.create(name="no").pk])
        Issue.objects.filter(pk__in=[5, 11]).update(state_id=5, completed_at=timezone.now())

    task = define()
    session = attempt(task, work)
    drafted = cowscore("adopt", session.pk, "--draft").stdout
    assert "set: {state__name: Done}" in drafted
    assert "may_change: [completed_at]" in drafted
    assert "title__in: [" in drafted
    assert score_session(attempt(suites.load_text(drafted)[0].task, work)).passed
    entry = "\n  ".join([f"- slug: {task.slug}", "prompt: Do it", *drafted.splitlines()])  # or pasted
    assert score_session(attempt(suites.load_text(f"tasks:\n{entry}")[0].task, work)).passed

    assert cowscore("adopt", session.pk).returncode == 0
    assert used(task) == {session.pk}
    assert cowscore("adopt", session.pk, "--retire").returncode == 0
    assert used(task) == set()
