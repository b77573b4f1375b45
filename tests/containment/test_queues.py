"""Each queue's jobs run in the session, while its real worker stays idle."""

import contextlib
import signal
import sys

import pytest

from devtools.services import Process, wait_until

WORKERS = {
    "rq": (["manage.py", "rqworker", "--with-scheduler"], "Listening on"),
    "dramatiq": (["-m", "dramatiq", "django_dramatiq.setup", "tests.containment.host.tasks", "-p1", "-t1"], "is ready"),
    "huey": (["manage.py", "run_huey"], "consumer started"),
    "celery": (
        [
            "-c",
            "import django; django.setup(); from tests.containment.host.tasks import app; "
            "app.worker_main(['worker', '-Psolo', '-lINFO', '--without-mingle', '--without-gossip'])",
        ],
        " ready.",
    ),
}
each_queue = pytest.mark.parametrize("queue", ["rq", "dramatiq", "huey"])


@contextlib.contextmanager
def real_worker(host, queue):
    arguments, ready = WORKERS[queue]
    site = host.site.variant(env={"HOST_LOG_LEVEL": "INFO"})
    worker = Process(site.workspace, queue, [sys.executable, *arguments], cwd=site.directory, env=site.environ)
    try:
        worker.wait_for_log(ready)
        yield worker
    finally:
        worker.stop(signal.SIGKILL)


def notes(host, text):
    return host.site.database.query("SELECT count(*) FROM host_note WHERE text LIKE %s", [f"%{text}"])[0][0]


def written(host, session):
    operations = host.server.control.get(session)["operations"]
    return [change["after"]["text"] for each in operations for change in each["changes"] if "text" in change["after"]]


def states(host, session):
    return [effect["state"] for effect in host.effects(session) if effect["state"] != "private"]


@each_queue
def test_jobs_run_in_the_session_and_leave_nothing_in_redis(host, queue):
    session = host.open()
    with host.untouched():
        job = host.do("queues/now", session, queue=queue, text="a")
        assert host.do("queues/result", session, queue=queue, id=job) == "after a"
        assert host.do("queues/wait", session, queue=queue, text="b") == "after b"
        host.do("queues/chain", session, queue=queue, text="c")
        host.do("queues/flaky", session, queue=queue, text="d")
        host.do("queues/later", session, queue=queue, text="e")
    assert written(host, session) == ["a", "b", "c", "after c", "d", "d"]
    assert states(host, session) == ["ran", "ran", "ran", "ran", "failed", "ran", "held"]
    assert next(e for e in host.effects(session, "task") if e["state"] == "ran")["detail"]["arguments"] == {"text": "a"}


@each_queue
def test_the_real_worker_gets_only_productions_jobs_and_held_ones(host, queue):
    session = host.open()
    with real_worker(host, queue):
        host.do("queues/now", session, queue=queue, text=f"{queue} in the session")
        host.do("queues/later", session, queue=queue, text=f"{queue} held")
        host.do("queues/later", queue=queue, text=f"{queue} control")  # due after the session's two
        wait_until(lambda: notes(host, f"{queue} control"), "the real job")
        assert notes(host, f"{queue} in the session") == notes(host, f"{queue} held") == 0

        host.promote(session)
        wait_until(lambda: notes(host, f"{queue} held"), "the released job")
        host.do("queues/wait", queue=queue, text="last")
    assert notes(host, f"{queue} in the session") == notes(host, f"{queue} held") == 1


def test_a_celery_task_sees_its_properties_and_leaves_its_result_row(host):
    session = host.open()
    with host.untouched():
        assert host.do("queues/celery", session) == "ada"
    [operation] = host.server.control.get(session)["operations"]
    [row] = [change["after"] for change in operation["changes"] if change["model"].endswith("TaskResult")]
    with real_worker(host, "celery"):
        assert host.do("queues/celery") == "ada"
        assert host.do("queues/workers", asking := host.open()) == 1
        assert host.effects(asking) == []
    real = host.site.database.query("SELECT status, result FROM django_celery_results_taskresult")
    assert real == [(row["status"], row["result"])]


def test_a_tasks_log_is_set_up_as_on_a_worker(host, launch):
    apart, together = host.open(), host.open()
    with host.untouched():
        host.do("queues/chatter", apart, launch.server(host.site, env={"COWSCORE_SESSIONS_ONLY": "1"}))
        host.do("queues/chatter", together)
        host.do("queues/chatter", direct=1)  # the handler does not hear of production
    assert (written(host, apart), written(host, together)) == (["from a worker"], ["from a web process"])
    script = "import django; django.setup(); import tests.containment.host.tasks as t, django.core.management as m"
    assert "become_a_worker" in host.site.run("-c", f"{script}; m.call_command('cowscore', 'doctor')").stdout
