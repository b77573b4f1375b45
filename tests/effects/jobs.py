"""A Celery app with a result backend, on a broker in memory that the tests can look into."""

import requests
from celery import Celery
from django.utils import timezone

from evalsite.tracker.models import Label

app = Celery("jobs", broker="memory://", backend="cache+memory://", set_as_current=False)
calls = []


def published():
    """Take the messages that reached the broker."""
    with app.connection() as connection, connection.SimpleQueue(app.amqp.queues["celery"], no_ack=True) as queue:
        return [queue.get_nowait() for _ in range(queue.qsize())]


def task(**options):
    return lambda function: app.task(name=f"jobs.{function.__name__}", shared=False, **options)(function)


@task()
def add(a, b=0):
    calls.append((a, b))
    return a + b


@task()
def total(numbers):
    calls.append(numbers)
    return sum(numbers)


@task()
def label(name, password=None, then=None):
    Label.objects.create(name=name)
    if then:
        label.delay(then)


@task()
def echo(value):
    calls.append((value, timezone.get_current_timezone_name()))


@task()
def crash(*args):
    raise ValueError("no such luck")


@task(bind=True, max_retries=None)
def flaky(self, succeed_at):
    if self.request.retries < succeed_at:
        raise self.retry(exc=KeyError("not yet"))
    return self.request.retries


@task()
def again():
    again.delay()


@task(autoretry_for=(requests.ConnectionError,))
def post(url):
    requests.post(url, timeout=5)
