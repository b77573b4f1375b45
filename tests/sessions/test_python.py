import json
import time
import uuid

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from psycopg.adapt import Dumper

from cowscore_django import current_session, errors, finish_session, open_session, operation, score_session, suites
from cowscore_django.journal import read
from evalsite.tracker.models import Issue, Label


def title():
    return Issue.objects.get(pk=7).title


def test_orm_code_runs_in_the_session(db, unchanged):
    session, real = open_session(agent="mine"), title()
    with unchanged():
        with operation(session, "rename WEB-7"):
            assert current_session() == session
            Issue.objects.filter(pk=7).update(title="Renamed")
        assert (title(), current_session()) == (real, None)
        with operation(str(session.pk)):
            assert title() == "Renamed"
        assert finish_session(session, answer="done").status == session.status == "finished"
    assert [(entry.operation.label, len(entry.changes)) for entry in read(session)] == [("rename WEB-7", 1), ("", 0)]
    with pytest.raises(errors.NotOpen), operation(session):
        pass


def test_an_exception_keeps_what_autocommit_would_have(db):
    def fail_half_way():
        Issue.objects.filter(pk=7).update(title="Kept")
        with transaction.atomic():
            Issue.objects.filter(pk=7).update(title="Rolled back")
            raise KeyError("half-way")

    session = open_session()
    with pytest.raises(KeyError), operation(session):
        fail_half_way()
    with operation(session):
        assert title() == "Kept"
    assert session.operations.first().error == "KeyError: 'half-way'"


def test_bad_arguments_are_cowscore_errors(db):
    for call in (
        lambda: open_session(task="no-such-task"),
        lambda: open_session(role="boss"),
        lambda: finish_session("7"),
        lambda: finish_session(uuid.uuid4()),
        lambda: finish_session(open_session(), answer=7),
    ):
        with pytest.raises(errors.CowscoreError):
            call()
    session = open_session()
    with operation(session), pytest.raises(errors.BadRequest), operation(session):
        pass


def test_no_query_is_added_outside_a_session(site, db):
    script = (
        "import django, json; django.setup()\n"
        "from django.db import connection, transaction\n"
        "from django.test import Client\n"
        "from django.test.utils import CaptureQueriesContext\n"
        "client = Client(headers={'Authorization': 'Token evalsite-token-agent', 'Host': '127.0.0.1'})\n"
        "with transaction.atomic(), CaptureQueriesContext(connection) as queries:\n"
        "    client.get('/api/issues/')\n"
        "    client.patch('/api/issues/7/', {'labels': [1, 2]}, 'application/json')\n"
        "    assert client.delete('/api/labels/8/').status_code == 204\n"
        "    transaction.set_rollback(True)\n"
        "print(json.dumps([query['sql'][:40] for query in queries if 'SAVEPOINT' not in query['sql']]))"
    )
    without = site.variant(env={"EVALSITE_WITHOUT_COWSCORE": "1"})
    with_app, plain = (json.loads(each.run("-c", script, check=True).stdout) for each in (site, without))
    assert len(plain) > 10
    assert with_app == plain


def test_a_session_adds_no_query_that_the_host_can_count(db):
    session = open_session()
    with operation(session), CaptureQueriesContext(connection) as queries:
        Label.objects.filter(pk=1).update(name="renamed")
    assert len(queries) == 1


@pytest.mark.slow
def test_the_verbs(db, cowscore):
    opened = cowscore("open", "--agent", "[bold]verbs\x1b[31m")
    session = str(uuid.UUID(opened.stdout.removesuffix("\n")))
    listed = cowscore("list", "--status", "open").stdout
    assert session in listed
    assert "[bold]verbs" in listed
    assert "\x1b" not in listed
    assert json.loads(cowscore("finish", session, "--answer", "42", "--json").stdout)["answer"] == "42"
    assert "discarded" in cowscore("discard", session).stdout
    for arguments, status in (
        (["finish", session], 1),
        (["finish", "7"], 1),
        (["open", "--task", "nope"], 1),
        (["x"], 2),
    ):
        done = cowscore(*arguments)
        assert (done.returncode, done.stdout) == (status, "")
        assert "Traceback" not in done.stderr


def test_a_statement_that_is_slow_to_quote_is_not_taken_for_a_frozen_process(db):
    class Slow(str):
        pass

    class SlowDumper(Dumper):
        def dump(self, value):
            time.sleep(1)
            return value.encode()

    with operation(open_session()), connection.cursor() as cursor:
        cursor.adapters.register_dumper(Slow, SlowDumper)
        cursor.execute("SELECT %s, cardinality(%s)", [Slow("quoted"), list(range(3000))])
        assert cursor.fetchone() == ("quoted", 3000)


def test_expecting_a_change_that_is_ignored_is_the_tasks_fault(db):
    suites.load_text("tasks: [{slug: expects-activity, prompt: Log it., expect: [{create: tracker.Activity}]}]")
    session = open_session(task="expects-activity")
    assert session.status == "errored"
    assert "tracker.Activity is in IGNORE" in session.reason


@pytest.mark.parametrize("production", [{"deleted_at": timezone.now()}, {"priority": "low"}, {"title": "Renamed"}])
def test_production_overtaking_a_target_is_not_the_agents_failure(restore_seed, production):
    expect = "{update: tracker.Issue, where: {id__in: [6, 7]}, set: {priority: urgent}}"
    suites.load_text(f"tasks: [{{slug: overtaken, prompt: Make both urgent., expect: [{expect}]}}]")
    Issue.objects.filter(pk=6).update(priority="urgent")
    session = open_session(task="overtaken")
    Issue.objects.filter(pk=6).update(**production)
    with operation(session):
        Issue.objects.filter(pk=7).update(priority="urgent")
    finish_session(session, score=False)
    if "priority" not in production:
        assert score_session(session).passed
    else:
        assert session.status == "conflicted"
        assert "WEB-6" in session.reason
