import asyncio
import importlib
from datetime import timedelta

import django
import pytest
from django.test import override_settings
from django.utils import timezone

PACKAGE = "django.tasks" if django.VERSION >= (6, 0) else "django_tasks"
tasks = pytest.importorskip(PACKAGE)
importlib.import_module(f"{PACKAGE}.signals")  # it forgets the backends when TASKS changes
calls = []


@tasks.task
def double(number, token=None):
    calls.append(number)
    return 2 * number


@tasks.task(takes_context=True)
def crash(context, why):
    raise ValueError(f"{why}, attempt {context.attempt}")


@pytest.fixture
def backend():
    """One that only queues, as a backend with workers does."""
    calls.clear()
    with override_settings(TASKS={"default": {"BACKEND": f"{PACKAGE}.backends.dummy.DummyBackend"}}):
        backend = tasks.task_backends["default"]
        backend.supports_get_result = True
        yield backend


def test_a_task_runs_after_the_view_and_its_result_stays_in_the_session(step, backend):
    with step():
        result = double.enqueue(21, "tok-0123456789")
        asyncio.run(double.aenqueue(1))
        failed = crash.enqueue("broken")
        assert (calls, result.status) == ([], "READY")
    with step():
        assert double.get_result(result.id).return_value == 42
        assert crash.get_result(failed.id).errors[0].exception_class is ValueError
    assert (calls, backend.results, step.states("task")) == ([21, 1], [], ["ran", "ran", "failed"])
    first, _, last = step.effects("task")
    assert first.detail["arguments"] == {"number": 21, "token": "********"}
    assert last.detail == {"arguments": {"why": "broken"}, "error": "ValueError: broken, attempt 1"}


def test_a_deferred_task_is_held_and_released(step, backend):
    when = timezone.now() + timedelta(hours=1)
    with step():
        double.using(run_after=when).enqueue(4)
    assert (calls, backend.results) == ([], [])
    step.release("task")
    assert [(result.args, result.task.run_after) for result in backend.results] == [([4], when)]


def test_the_immediate_backend_still_runs_it_at_once(step):
    with step():
        assert double.enqueue(4).return_value == 8
    assert step.states("task") == ["ran"]
