import json
import signal
import subprocess
import sys

import httpx
import pytest

from cowscore_django import promote_session
from cowscore_django.errors import CowscoreError
from cowscore_django.models import Operation, Run, Session, Trial
from tests.runs.driving import OBEY, arguments, command, edit, load, run
from tests.runs.mocks import completion, in_turn, provider_error
from tests.runs.test_process import pid_in, wait_gone

pytestmark = pytest.mark.usefixtures("db")

BY_REFERENCE = {
    "prompt": 'POST /api/labels/ {"project": 1, "name": "stale"}',
    "reference": [{"method": "POST", "path": "/api/labels/", "json": {"project": 1, "name": "stale"}}],
}


def test_parallel_trials_that_want_the_same_rows_pass_and_change_nothing(server, unchanged):
    tag = load(edit(7, estimate=21), BY_REFERENCE)
    with unchanged():
        done = run(server, tag, "--trials", 4, "--concurrency", 8, "--fail-under", 1)
    figures = {name: done.json[name] for name in ("trials", "passed", "errors", "pass_rate", "pass_k")}
    assert figures == {"trials": 8, "passed": 8, "errors": 0, "pass_rate": 1, "pass_k": dict.fromkeys("1234", 1)}
    assert (done.status, [line.split(",")[0] for line in done.stderr.splitlines()]) == (
        0,
        ["REQUIRE_SESSION is not set"],
    )
    sessions = {result["session"] for result in done.json["results"]}
    assert len(sessions) == 8
    with unchanged(), pytest.raises(CowscoreError, match="trial"):
        promote_session(sessions.pop())


def test_one_pass_and_nine_crashes_is_one_of_ten_and_fails_the_gate(server, tmp_path):
    agent = f"{OBEY}; mkdir {tmp_path}/first || exit 3"  # the nine do the work, and then crash
    done = run(server, load(edit(7, estimate=21)), "--trials", 10, "--fail-under", 0.5, agent=agent)
    assert [done.json[name] for name in ("trials", "passed", "crashed", "errors", "pass_rate")] == [10, 1, 9, 0, 0.1]
    assert done.json["means"]["overall"] == pytest.approx(0.1)
    assert (done.json["pass_k"]["2"], done.json["pass_at_k"]["10"]) == (0, 1)
    assert (done.status, "1 of 10 passed" in done.stderr) == (1, True)


def test_a_time_out_is_a_failed_trial(server):
    done = run(server, load(edit(7, estimate=21)), "--timeout", 0.2, agent="sleep 600")
    assert (done.status, done.statuses, done.json["errors"]) == (0, ["timed_out"], 0)


def test_a_bad_task_is_an_error_that_does_not_raise_the_pass_rate(server):
    failing_reference = {"prompt": "GET /", "reference": [{"method": "POST", "path": "/api/labels/", "json": {}}]}
    tag = load(edit(7, estimate=21), edit(99999, estimate=1), {"prompt": "GET /api/labels/"}, failing_reference)
    done = run(server, tag)
    assert (done.statuses, done.json["pass_rate"]) == (["passed", "error", "error", "error"], 0.25)
    assert done.json["means"]["overall"] == 1
    assert "400" in done.json["results"][3]["reason"]


def test_a_conflict_with_production_is_an_error(server, db, restore_seed):
    from cowscore_django.runs.testing import run_agent
    from tests.runs.scripted import obey

    def agent(prompt, base_url):
        obey(prompt, base_url)
        with server.client() as person:
            assert person.post("/api/labels/", json={"project": 1, "name": "stale"}).status_code == 201
        return obey("GET /api/labels/", base_url)

    headers = {"Authorization": "Token evalsite-token-agent"}
    summary = run_agent(agent, tags=[load(BY_REFERENCE)], base_url=server.url, headers=headers)
    assert (summary.errors, summary.passed) == (1, 0), summary
    assert "conflict" in summary.results[0].reason


def test_a_callable_answers_with_what_it_returns(server):
    tag = load(edit(7, estimate=21) | {"answer": {"exact": "200"}})
    assert run(server, tag, agent="tests.runs.scripted.chatty").statuses == ["passed"]
    assert Trial.objects.get(run__label=tag).stderr == "thinking\n"


@pytest.mark.parametrize(
    ("agent", "message"),
    [("no-such-agent --fast", "is no program"), ("tests.runs.scripted.absent", "absent"), ("os.getcwd", "too many")],
)
def test_an_agent_that_cannot_start_is_refused_before_any_trial(server, agent, message):
    done = run(server, tag := load(edit(7, estimate=21)), agent=agent)
    assert (done.status, message in done.stderr) == (1, True), done.stderr
    assert not Run.objects.filter(label=tag).exists()


@pytest.mark.parametrize(
    ("more", "status", "message"),
    [
        (["--model", "m"], 2, "either --agent or --model"),
        (["--max-calls", 3], 2, "only with --model"),
        (["--header", "X: $NOT_SET_ANYWHERE"], 2, "not set"),
        (["--celery"], 2, "no command or header from a message"),
        (["--junit", "."], 2, "cannot write"),
        (["--tag", "no-such-tag"], 1, "no-such-tag"),
        (["--task", "no-such-task"], 1, "no-such-task"),
    ],
)
def test_wrong_usage(server, more, status, message):
    done = run(server, load(edit(7, estimate=21)), *more)
    assert (done.status, message in done.stderr) == (status, True), done.stderr


def test_nothing_runs_on_a_host_that_does_not_isolate(launch, mock, unchanged, tmp_path):
    tag = load(BY_REFERENCE)
    echoing = mock(lambda seen: (404, {"X-Agent-Session-Id": seen.headers["X-Agent-Session-Id"]}, {}))
    hosts = {
        "does not isolate": launch.server(env={"EVALSITE_WITHOUT_COWSCORE": "1"}),
        "another database": launch.server(launch.site()),
        "not in this database's journal": echoing,
        "does not answer": mock(in_turn(None)),
    }
    sessions = Session.objects.count()
    for message, host in hosts.items():
        with unchanged():
            done = run(host, tag, agent=f"touch {tmp_path}/ran")
        assert (done.status, message in done.json["detail"]) == (1, True), done.stdout
    assert {seen.method for seen in echoing.seen} == {"GET"}
    assert (list(tmp_path.iterdir()), Session.objects.count()) == ([], sessions)


def test_a_write_that_a_front_server_answers_itself_stops_the_run(server, mock):
    def front(seen):
        if seen.method != "GET":
            return 200, {}, {}
        passed = httpx.get(server.url + seen.path, headers=dict(seen.headers.items()), trust_env=False)
        return passed.status_code, {"X-Agent-Session-Id": passed.headers["X-Agent-Session-Id"]}, b""

    done = run(mock(front), tag := load(edit(7, estimate=21)), "--trials", 2, "--concurrency", 1)
    assert (done.status, "The run was stopped. A write was answered outside" in done.stderr) == (1, True), done.stderr
    assert list(Trial.objects.filter(run__label=tag).values_list("status", flat=True)) == ["errored", "pending"]


def test_a_host_that_refuses_its_own_name_is_not_blamed_on_the_agent(server):
    done = run(server, load(edit(7, estimate=21)), "--header", "Host: unlisted.invalid")
    assert (done.status, "ALLOWED_HOSTS" in done.stderr) == (1, True)


def test_no_secret_reaches_the_agent_or_the_database(server, site, db, tmp_path):
    secrets = {"PLAIN_NAME": "tenant-of-0123456789", "COPY": site.api_key, "WHERE": db.url, "QUEUE": site.redis_url}
    tag = load(edit(7, estimate=21))
    agent = f'env > {tmp_path}/env; {OBEY}; echo "key $OPENAI_API_KEY" >&2'
    own = site.variant(env={**secrets, "OPENAI_API_KEY": "sk-its-own-0123456789"})
    done = own.cowscore(*arguments(server.url, tag, "--header", "X-Tenant: $PLAIN_NAME", agent=agent))
    assert "1 of 1 passed" in done.stdout, done.stderr
    env = (tmp_path / "env").read_text()
    assert [value for value in secrets.values() if value in env] == []
    assert f"COWSCORE_TASK={tag}-00\n" in env
    stored = [Run.objects.filter(label=tag), Trial.objects.filter(run__label=tag)]
    stored = str([list(rows.values()) for rows in (*stored, Operation.objects.filter(session__agent=tag))])
    assert "key ********" in stored
    assert [value for value in (secrets["PLAIN_NAME"], "evalsite-token-agent", "sk-its-own") if value in stored] == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_resumed_without_repeating_a_trial(server, site, tmp_path, how):
    tag = load(edit(7, estimate=21), edit(8, estimate=21), edit(9, estimate=21))
    hang = f"[ $COWSCORE_TASK = {tag}-01 -a ! -e {tmp_path}/pid ] && {{ sleep 600 & echo $! > {tmp_path}/pid; wait; }}"
    agent = f"echo $COWSCORE_TASK >> {tmp_path}/log; {OBEY}; {hang}; true"
    argv = [
        sys.executable,
        "manage.py",
        "cowscore",
        *arguments(server.url, tag, "--concurrency=1", "--json", agent=agent),
    ]
    with subprocess.Popen(
        argv,
        cwd=site.directory,
        env=site.environ,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
    ) as runner:
        sleeper = pid_in(tmp_path / "pid")
        runner.send_signal(how)
        stdout, stderr = runner.communicate(timeout=60)
    assert (runner.returncode, "--resume" in stderr, "Traceback" in stderr) == (130, True, False), stderr
    assert (json.loads(stdout)["passed"], json.loads(stdout)["pending"]) == (1, 2)
    assert wait_gone(sleeper)
    assert sorted(Session.objects.filter(agent=tag).values_list("status", flat=True)) == ["discarded", "scored"]

    assert "already" in run(server, tag, agent=agent).stderr
    assert "another agent" in run(server, tag, "--resume").stderr
    assert "--header again" in command("run", "--label", tag, "--resume", "--agent", agent).stderr
    assert run(server, tag, "--resume", agent=agent).statuses == ["passed"] * 3
    assert sorted(line[-2:] for line in (tmp_path / "log").read_text().split()) == ["00", "01", "01", "02"]


def test_the_model_agent_on_the_hosts_own_schema_and_retrying_its_errors(server, mock, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    write = {"method": "PATCH", "path": "/api/issues/7/", "body": {"estimate": 21}}
    searches = [("discover", {"query": "update ticket"}), ("discover", {"query": "update issue"})]
    provider = mock(
        in_turn(
            provider_error(402, "insufficient_quota"),
            completion(calls=searches),
            completion(calls=[("execute", write)]),
            completion("Done."),
        )
    )
    tag, model = load(edit(7, estimate=21)), ["--model", "mock", "--model-url", provider.url]
    assert run(server, tag, *model, agent=None).statuses == ["error"]
    first = Trial.objects.get(run__label=tag).session
    assert run(server, tag, *model, "--resume", agent=None).statuses == ["error"]
    done = run(server, tag, *model, "--retry-errors", agent=None)
    assert (done.statuses, done.json["input_tokens"], done.json["output_tokens"]) == (["passed"], 300, 30)
    assert Session.objects.get(pk=first.pk).status == "discarded"
    trial = Trial.objects.get(run__label=tag)
    assert "PATCH /api/issues/{id}/" in trial.transcript[1]["results"]
    assert [operation.label for operation in trial.session.operations.all()] == [trial.transcript[2]["label"]]
    assert command("report", tag, "--json").json["empty_discoveries"] == {"update ticket": 1}
