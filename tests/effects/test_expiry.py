"""The time that a held task waits for approval does not count towards its expiry."""

import time
from datetime import datetime, timedelta, timezone

import dramatiq
import pytest
from dramatiq.brokers.stub import StubBroker
from huey import MemoryHuey

from tests.effects import jobs

huey = MemoryHuey("expiry")


@huey.task()
def remind():
    pass


@pytest.mark.parametrize("protocol", [1, 2])
def test_celery(step, monkeypatch, protocol):
    monkeypatch.setattr(jobs.app.amqp, "create_task_message", jobs.app.amqp.task_protocols[protocol])
    with step():
        jobs.app.send_task("billing.charge", args=[5], expires=600)
    released = datetime.now(timezone.utc)
    step.release("task")
    [message] = jobs.published()
    expires = (message.headers if protocol == 2 else message.payload)["expires"]
    assert timedelta(seconds=600) <= datetime.fromisoformat(expires) - released < timedelta(seconds=660)


@pytest.mark.parametrize("as_time", [False, True])
def test_huey(step, as_time):
    with step():
        deadline = datetime.now(timezone.utc) + timedelta(seconds=600)
        remind.schedule(delay=1, expires=deadline if as_time else 600)
    time.sleep(0.2)  # the wait for approval
    step.release("task")
    gained = huey.dequeue().expires_resolved - deadline.replace(tzinfo=None)
    assert timedelta(seconds=0.2) <= gained < timedelta(seconds=60)


def test_dramatiq(step, monkeypatch):
    broker = StubBroker(middleware=[])
    monkeypatch.setattr("dramatiq.broker.global_broker", broker)
    with step():
        broker.enqueue(dramatiq.Message("default", "elsewhere", (), {}, {"max_age": 600_000}, message_timestamp=1))
    released = int(time.time() * 1000)
    step.release("task")
    assert dramatiq.Message.decode(broker.queues["default"].get_nowait()).message_timestamp >= released
