"""The same few jobs for each queue. `write` makes a note; `fail_once` makes one, and fails if it is the first."""

import logging
import time
from datetime import timedelta

import django_rq
import dramatiq
import rq
from celery import Celery, signals
from celery.utils.log import get_task_logger
from django.conf import settings
from huey.contrib import djhuey

from tests.containment.host.models import Note


def write(text, password="hunter2-hunter2"):
    Note.objects.create(text=text)
    return f"after {text}"


def fail_once(text):
    write(text)
    if Note.objects.filter(text=text).count() == 1:
        raise ValueError("the first try")


def write_with_progress(text):
    job = rq.get_current_job()
    job.meta["progress"] = 1
    job.save_meta()
    return write(text)


class Rq:
    def now(text):
        return django_rq.enqueue(write_with_progress, text).id

    def later(text):
        return django_rq.get_queue().enqueue_in(timedelta(seconds=1), write, text).id

    def flaky(text):
        return django_rq.enqueue(fail_once, text, retry=rq.Retry(max=2)).id

    def chain(text):
        return django_rq.enqueue(write, f"after {text}", depends_on=django_rq.enqueue(write, text)).id

    def result(id):
        return django_rq.get_queue().fetch_job(id).return_value()

    def wait(text):
        job = django_rq.enqueue(write, text)
        while not job.is_finished:
            time.sleep(0.01)
        return job.return_value()


write_actor = dramatiq.actor(write, store_results=True)
fail_once_actor = dramatiq.actor(fail_once, max_retries=2, min_backoff=10)


class Dramatiq:
    def now(text):
        return write_actor.send(text).message_id

    def later(text):
        return write_actor.send_with_options(args=[text], delay=1000).message_id

    def flaky(text):
        return fail_once_actor.send(text).message_id

    def chain(text):
        (write_actor.message(text) | write_actor.message()).run()

    def result(id):
        return write_actor.message().copy(message_id=id).get_result()

    def wait(text):
        return write_actor.send(text).get_result(block=True)


@djhuey.db_task()
def huey_write(text):
    with djhuey.lock_task("writing"):
        return write(text)


@djhuey.db_task(retries=2)
def huey_fail_once(text):
    fail_once(text)


class Huey:
    def now(text):
        return huey_write(text).id

    def later(text):
        return huey_write.schedule((text,), delay=1).id

    def flaky(text):
        return huey_fail_once(text).id

    def chain(text):
        djhuey.enqueue(huey_write.s(text).then(huey_write))

    def result(id):
        return djhuey.HUEY.result(id)

    def wait(text):
        return huey_write(text)(blocking=True, timeout=20)


QUEUES = {"rq": Rq, "dramatiq": Dramatiq, "huey": Huey}

app = Celery("host", broker=settings.REDIS_URL, backend="django-db", set_as_current=False)


@app.task(bind=True)
def whoami(self):
    return self.request.properties["on_behalf_of"]


@signals.celeryd_after_setup.connect
def set_up_job_logging(**kwargs):
    handler = logging.Handler()
    handler.emit = lambda record: write(record.getMessage())
    get_task_logger("job").addHandler(handler)


@signals.celeryd_after_setup.connect
def become_a_worker(sender, **kwargs):
    app.conf.role = "worker"


@app.task
def chatter():
    get_task_logger("job").warning("from a %s", app.conf.get("role", "web process"))
