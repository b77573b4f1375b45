"""Trials that production gets in the way of. The agent is a stand-in, so that production can act at a chosen moment."""

from types import SimpleNamespace

from cowscore_django import operation
from cowscore_django.errors import Undecidable
from cowscore_django.models import Session
from cowscore_django.runs.agents.definitions import Agent
from cowscore_django.runs.reports.results import results_of
from cowscore_django.runs.runner import claims, plans, scheduler
from cowscore_django.runs.runner.trials import run_trial
from cowscore_django.scoring.storage import assessment
from cowscore_django.transport.target import Target
from evalsite.tracker.models import Issue
from tests.runs.driving import TOKEN, edit, load


def run(task, agent, url="http://127.0.0.1:8000"):
    """The result of a run's only trial, and the sessions that it took."""
    tag = load(task)
    target = Target.parse(url, [TOKEN])  # contacted only to replay a reference
    planned = plans.create_run(tag, Agent("command", "true"), target, plans.choose_tasks([], [tag]), 1, 60)

    def attempt(session, *_):
        agent(session)
        return SimpleNamespace(fields={"status": "completed", "exit_code": 0}, answer=None, escaped=False)

    def start(trial_id, ticket):
        run_trial(trial_id, ticket, lambda run: SimpleNamespace(attempt=attempt, target=target))

    scheduler.run_trials(planned, SimpleNamespace(start=start, wait=bool, stop=bool), concurrency=1)
    return results_of(planned.trials.all())[0], list(Session.objects.filter(agent=tag).order_by("created_at"))


def test_a_conflicted_trial_is_run_again(restore_seed):
    issues = Issue.objects.filter(pk=7)
    issues.update(priority="urgent")

    def agent(session):
        first = issues.filter(priority="urgent").update(priority="low")  # production spoils what was right
        with operation(session):
            issues.update(estimate=21, **({} if first else {"priority": "urgent"}))

    result, sessions = run(edit(7, estimate=21, priority="urgent"), agent)
    assert (result.status, [session.status for session in sessions]) == ("passed", ["discarded", "scored"])
    assert "was changed in the real data" in sessions[0].reason


def test_a_goal_that_was_met_outside_is_not_tried_again(restore_seed):
    result, sessions = run(edit(7, estimate=21), lambda session: Issue.objects.filter(pk=7).update(estimate=21))
    assert (result.status, len(sessions)) == ("error", 1)
    assert result.reason.startswith("Its goal was met outside its session")


def test_conflicts_that_only_scoring_finds_are_tried_a_few_times(server, monkeypatch):
    def assess(*_, **__):
        raise Undecidable("The price keeps moving.")

    monkeypatch.setattr(assessment, "assess", assess)
    task = edit(7, estimate=21) | {
        "reference": [{"method": "PATCH", "path": "/api/issues/7/", "json": {"estimate": 21}}]
    }
    result, sessions = run(task, lambda session: None, server.url)
    pinned = [[each["session_id"] for each in session.frozen_task["references"]] for session in sessions]
    assert pinned[1] != pinned[2] != []  # each new attempt has a new replay
    assert (result.status, len(sessions)) == ("error", claims.MAX_ATTEMPTS)
    assert result.reason == "It still conflicted with production after 3 attempts. The price keeps moving."
