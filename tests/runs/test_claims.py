from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.db.models.functions import Now

from cowscore_django.errors import CowscoreError
from cowscore_django.runs.agents.definitions import Agent
from cowscore_django.runs.proxy.upstream import ESCAPED
from cowscore_django.runs.runner import claims, plans, scheduler
from cowscore_django.runs.runner.escapes import with_escape_flag
from cowscore_django.transport.target import Target
from tests.runs.driving import edit, load


@pytest.fixture
def run(db):
    tag = load(edit(7, estimate=21))
    target = Target.parse("http://127.0.0.1:8000")  # never contacted: no trial here has an agent
    return plans.create_run(tag, Agent("command", "true"), target, plans.choose_tasks([], [tag]), 2, 60)


def backend(start):
    return SimpleNamespace(start=start, wait=bool, stop=bool)


def test_a_ticket_works_once(run):
    trial = run.trials.first()
    ticket = claims.offer(trial.pk)
    assert [claims.take(trial.pk, given) for given in (uuid4(), ticket, ticket)] == [False, True, False]


def test_lost_messages_are_sent_again_and_are_void_once_the_runner_has_gone(run, monkeypatch):
    monkeypatch.setattr(scheduler, "RESEND_SECONDS", 0)
    sent = []

    def start(*message):
        sent.append(message)
        if len(sent) == 2:
            monkeypatch.setattr(scheduler, "UNTAKEN_SECONDS", 0)

    with pytest.raises(CowscoreError, match="No worker took a trial"):
        scheduler.run_trials(run, backend(start), concurrency=1)
    assert sent[0] == sent[1]
    assert not claims.take(*sent[0])


def test_a_trial_that_keeps_losing_its_worker_ends_as_an_error(run):
    def die(trial_id, ticket):
        claims.take(trial_id, ticket)
        claims.held(trial_id, ticket).update(claim_until=Now())

    scheduler.run_trials(run, backend(die), concurrency=1)
    assert list(run.trials.values_list("status", "attempts")) == [("errored", claims.MAX_ATTEMPTS)] * 2


def test_a_write_outside_the_session_stops_the_run(run):
    def escape(trial_id, ticket):
        run.trials.filter(pk=trial_id).update(status="errored", reason=ESCAPED, score=with_escape_flag(None))

    with pytest.raises(CowscoreError, match="The run was stopped"):
        scheduler.run_trials(run, backend(escape), concurrency=1)
    assert list(run.trials.values_list("status", flat=True)) == ["errored", "pending"]
