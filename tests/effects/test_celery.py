import pytest
from celery import chord, group
from celery.backends.cache import CacheBackend
from celery.exceptions import TimeoutError
from django.db import transaction
from django.test import override_settings
from django.utils import timezone
from kombu.exceptions import EncodeError

from cowscore_django.effects.tasks import queue
from cowscore_django.errors import Unsupported
from cowscore_django.models import Change
from evalsite.tracker.models import Label
from tests.effects import jobs
from tests.effects.jobs import add, app, calls, total


@pytest.fixture(autouse=True)
def nothing_escapes(monkeypatch):
    stored = []
    monkeypatch.setattr(CacheBackend, "set", lambda self, key, value, *args, **kwargs: stored.append(key))
    calls.clear()
    yield
    assert (jobs.published(), stored) == ([], [])


@pytest.fixture
def eager():
    app.conf.task_always_eager = True
    yield
    app.conf.task_always_eager = False


def origins(step):
    changes = Change.objects.filter(operation__session=step.session)
    return [(change.after["name"], change.origin) for change in changes]


def test_outside_a_session_a_task_goes_to_the_broker(step):
    add.delay(1, 2)
    assert [message.headers["task"] for message in jobs.published()] == ["jobs.add"]
    assert calls == []


def test_every_way_to_start_a_task_runs_it_after_the_view(step):
    with step():
        add.delay(1)
        add.apply_async((2,), queue="other", priority=3)
        app.send_task("jobs.add", [3])
        add.s(4).delay()
        with transaction.atomic():
            transaction.on_commit(lambda: add.delay(5))
        with transaction.atomic():
            transaction.on_commit(lambda: add.delay(6))
            transaction.set_rollback(True)
        assert calls == []
    assert [a for a, _ in calls] == [1, 2, 3, 4, 5]
    assert step.states("task") == ["ran"] * 5


def test_changes_are_marked_as_the_tasks(step, unchanged):
    with unchanged(), step():
        jobs.label.delay("first", then="second")
        Label.objects.create(name="view")
    assert origins(step) == [("view", ""), ("first", "jobs.label"), ("second", "jobs.label")]


def test_a_task_gets_what_a_worker_would(step):
    with timezone.override("Asia/Tokyo"), step():
        jobs.echo.delay({1: (2, 3)})
        with pytest.raises(EncodeError):
            jobs.echo.delay(object())
    assert calls == [({"1": [2, 3]}, "UTC")]


def test_a_secret_argument_is_masked_by_its_parameters_name(step):
    with step():
        jobs.label.delay("x", "correct horse battery")
    assert step.effects("task")[0].detail["arguments"] == {"name": "x", "password": "********"}


@pytest.mark.parametrize(
    ("canvas", "expected"),
    [
        (lambda: add.s(1, 2) | add.s(3) | add.s(4), 10),
        (lambda: group(add.s(n, n) for n in range(3)), [0, 2, 4]),
        (lambda: chord([add.s(1, 2), add.s(3, 4)], total.s()), 10),
        (lambda: add.s(1, 1) | group(add.s(1), add.s(2)) | total.s() | add.s(100), 107),
        (lambda: add.chunks([(1, 1), (2, 2), (3, 3)], 2), [[2, 4], [6]]),
    ],
)
def test_a_view_can_wait_for_a_canvas(step, canvas, expected):
    with step():
        assert canvas().apply_async().get(timeout=5) == expected


def test_a_chord_completes_unwatched(step):
    with step():
        chord([add.s(1, 2), add.s(3, 4)])(total.s())
    assert calls[-1] == [3, 7]


def test_a_later_operation_reads_the_result(step):
    with step():
        result = add.delay(20, 22)
        assert result.state == "PENDING"
        saved = group(add.s(1), add.s(2)).delay()
        saved.save()
    with step():
        assert app.AsyncResult(result.id).result == 42
        assert app.GroupResult.restore(saved.id, app=app).get() == [1, 2]
    assert app.AsyncResult(result.id).state == "PENDING"


def test_polling_ends(step):
    with step():
        result = add.delay(1)
        assert any(result.ready() for _ in range(10))


def test_an_error_is_recorded_and_ends_its_chain_only(step):
    with step():
        (jobs.crash.s() | add.s(1)).apply_async(link_error=add.si(7))
        add.delay(2)
    failed = step.effects("task")[0]
    assert (failed.state, failed.detail["error"]) == ("failed", "ValueError: no such luck")
    assert sorted(calls) == [(2, 0), (7, 0)]


def test_waiting_on_a_failed_chain_raises_its_error(step):
    with step(), pytest.raises(ValueError, match="no such luck"):
        (jobs.crash.s() | add.s(1)).delay().get()


def test_retries_run_at_once(step):
    with step():
        assert jobs.flaky.delay(2).get() == 2
    assert step.states("task") == ["retried", "retried", "ran"]


def test_retries_and_depth_are_bounded(step):
    with step():
        jobs.flaky.delay(10**6)
    assert step.states("task") == ["retried"] * (queue.RETRIES + 1) + ["dropped"]
    with step():
        jobs.again.delay()
    assert step.states("task")[queue.RETRIES + 2 :] == ["ran"] * queue.DEEPEST + ["dropped"]


def test_the_number_of_tasks_is_bounded(step, monkeypatch):
    monkeypatch.setattr(queue, "MOST", 2)
    with step():
        group(add.s(n) for n in range(3)).delay()
    assert step.states("task") == ["ran", "ran", "dropped"]


def test_a_blocked_request_is_not_retried(step, listener):
    with step():
        jobs.post.delay(listener.url)
    assert (step.states("task"), step.states("http"), listener.seen) == (["retried", "dropped"], ["blocked"], [])


def test_later_and_foreign_tasks_are_held_and_released_whole(step):
    with step():
        later = add.apply_async((1, 2), countdown=600, link=add.s(3))
        app.send_task("billing.charge", kwargs={"cents": 5})
        with pytest.raises(TimeoutError, match="does not run in this cowscore session"):
            later.get()
    assert (step.states("task"), calls, jobs.published()) == (["held", "held"], [], [])
    step.release("task")
    first, second = jobs.published()
    assert (first.headers["id"], first.payload[0], bool(first.headers["eta"])) == (later.id, [1, 2], True)
    assert first.payload[2]["callbacks"][0]["args"] == [3]
    assert (second.headers["task"], second.payload[1]) == ("billing.charge", {"cents": 5})


def test_the_first_matching_rule_decides(step):
    rules = {"jobs.add": "run", "jobs.t*": "hold", "jobs.*": "drop"}
    with override_settings(COWSCORE={"EFFECTS": {"tasks": rules}}), step():
        add.apply_async((1,), countdown=60)
        total.delay([1])
        jobs.echo.delay(1)
    assert (step.states("task"), calls) == (["ran", "held", "dropped"], [(1, 0)])


def test_revoking_reaches_no_real_worker(step, monkeypatch):
    sent = []
    monkeypatch.setattr("kombu.pidbox.Mailbox._broadcast", lambda self, *args, **kwargs: sent.append(args[:1]))
    with step():
        add.delay(1).revoke()
        app.control.revoke("a-real-task")
        with pytest.raises(Unsupported):
            app.control.purge()
    assert (step.states("task"), calls, sent) == (["dropped", "held"], [], [])
    step.release("task")
    assert sent == [("revoke",)]


def test_eager_tasks_run_at_once_under_the_same_rules(step, eager):
    with step():
        jobs.label.delay("task")
        Label.objects.create(name="view")
        assert (add.s(1, 2) | add.s(3)).delay().get() == 6
        add.apply_async((9,), countdown=60)
        jobs.flaky.delay(10**6)
    assert origins(step) == [("task", "jobs.label"), ("view", "")]
    assert step.states("task")[:4] == ["ran", "ran", "ran", "held"]
    assert (9, 0) not in calls
    step.release("task")
    assert (9, 0) in calls
