"""Who scores: a Celery worker where the host has a broker, and otherwise the process that finishes."""

import json
import socket

import pytest

from cowscore_django import finish_session, open_session, promote_session, suites
from cowscore_django.errors import TaskError
from cowscore_django.models import Score
from cowscore_django.tasks import score as score_task
from tests.runs.driving import command

CLOSE = ("PATCH", "/api/issues/7/", {"state": 5})
FINISH = """
import django; django.setup()
from cowscore_django import finish_session, open_session
print(finish_session(open_session({!r})).pk)
"""


@pytest.fixture
def finished_by(attempt, task):
    """Open and finish an idle session in a process of the given site."""
    attempt(CLOSE, role="reference")

    def run(site, code=""):
        done = site.run("-c", code + FINISH.format(task.slug), check=True, timeout=60)
        return done.stdout.strip(), done.stderr

    return run


def test_a_worker_scores_and_a_second_delivery_changes_nothing(attempt, task, control, api, worker, services, site):
    attempt(CLOSE, role="reference")
    session = control.open(task=task.slug)
    api(session=session).patch("/api/issues/7/", json={"state": 5})
    before = worker.log.count("Task cowscore.score")
    assert control.score(session)["score"]["passed"]
    assert worker.log.count("Task cowscore.score") > before

    first = Score.objects.get(session=session)
    rows = list(first.rows.values_list("pk"))
    for session_id in (session, "00000000-0000-4000-8000-000000000000"):
        assert score_task.apply([session_id]).successful()
    assert (Score.objects.get(session=session).scored_at, list(first.rows.values_list("pk"))) == (first.scored_at, rows)


def test_without_a_broker_it_is_scored_at_once(finished_by, site):
    session, _ = finished_by(site.variant(env={"EVALSITE_BROKER_URL": "", "EVALSITE_EAGER_TASKS": "0"}))
    assert Score.objects.get(session=session).missing == 1


def test_without_a_celery_app_it_is_scored_at_once(finished_by, site):
    no_app = "import sys, types; sys.modules['evalsite.celery'] = types.SimpleNamespace(app=None)\n"
    session, _ = finished_by(site.variant(env={"CELERY_BROKER_URL": site.redis_url}), no_app)
    assert Score.objects.get(session=session).missing == 1


@pytest.mark.parametrize("silent", [False, True])
def test_with_the_broker_down_finishing_succeeds_and_the_command_catches_up(finished_by, site, silent):
    with socket.socket() as broker:
        broker.bind(("127.0.0.1", 0))
        if silent:  # it takes connections, and never answers
            broker.listen()
        down = site.variant(env={"EVALSITE_BROKER_URL": f"redis://:hush-hush@127.0.0.1:{broker.getsockname()[1]}/0"})
        session, log = finished_by(down)
        assert "cowscore score" in log
        assert "hush-hush" not in log
        assert not Score.objects.filter(session=session).exists()
        caught_up = down.cowscore("score", *([session] if silent else []), "--json")
    assert {"id": session, "status": "scored"}.items() <= next(
        entry for entry in json.loads(caught_up.stdout) if entry["id"] == session
    ).items()


def test_catching_up_passes_over_an_errored_session_that_was_promoted(db, task, monkeypatch):
    def evaluate(session, real):
        raise TaskError("The task is broken.")

    monkeypatch.setattr(suites, "evaluate", evaluate)
    session = finish_session(open_session(task))
    assert session.status == "errored"
    assert promote_session(session).status == "promoted"
    assert str(session.pk) not in [entry["id"] for entry in command("score", "--json").json]


def test_the_command_scores_what_it_can_and_names_what_it_cannot(attempt, cowscore):
    attempt(CLOSE, role="reference")
    session = attempt(CLOSE)
    done = cowscore("score", "[red]7", str(session.pk))
    assert done.returncode == 1
    assert f"{session.pk}  1.00  Passed" in done.stdout
    assert "[red]7: That is not a session's id" in done.stderr
