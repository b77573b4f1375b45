"""Providers, schemas, cookies and comparisons as they are met in the field."""

import json
from itertools import product
from xml.etree import ElementTree

import httpx
import pytest
from scipy.stats import binom

from cowscore_django.models import Trial
from cowscore_django.runs.agents.definitions import Agent
from cowscore_django.runs.agents.schema_loader import _parse
from cowscore_django.runs.agents.schema_search import EndpointIndex
from cowscore_django.runs.agents.tools import ModelFailure
from cowscore_django.runs.proxy.server import TrialProxy
from cowscore_django.runs.reports.results import MEASURES
from cowscore_django.runs.reports.statistics import paired_test
from cowscore_django.runs.runner import plans
from cowscore_django.transport.target import Target
from tests.runs.driving import command, edit, load
from tests.runs.mocks import completion, in_turn
from tests.runs.test_model_agent import solve  # noqa: F401


def finished_run(tag, name, passes):
    """Wrong attempts score 0.96, as they do where most rows are right."""
    tasks, target = plans.choose_tasks([], [tag]), Target.parse("http://127.0.0.1:9")
    run = plans.create_run(f"{tag}-{name}", Agent("command", "true"), target, tasks, 1, 60)
    for trial, passed in zip(run.trials.all(), passes, strict=True):
        feedback = "Failed.\n`x` | <b>@rosa [link](http://x)"
        score = dict.fromkeys(MEASURES, 1 if passed else 0.96) | {"passed": bool(passed), "feedback": feedback}
        Trial.objects.filter(pk=trial.pk).update(status="completed", score=score)
    return run.label


def test_six_of_six_then_two_of_six_is_a_regression(db):
    tag = load(*[edit(7, estimate=3)] * 6)
    six, five, two = (finished_run(tag, count, [1] * count + [0] * (6 - count)) for count in (6, 5, 2))
    done = command("compare", six, two, "--json", "--fail-on-regression")
    assert (done.status, done.json["verdict"], done.json["overall_verdict"]) == (1, "worse", "cannot_tell")
    assert command("compare", six, two).stdout.startswith("Pass rate 100% → 33%. Of 6 paired trials, 4 stopped")
    one = command("compare", six, five, "--json", "--fail-on-regression")
    assert (one.status, one.json["verdict"], f"{tag}-05" in one.stderr) == (1, "cannot_tell", True)
    assert [command("compare", *pair, "--fail-on-regression").status for pair in ((two, six), (two, two))] == [0, 0]
    assert "| `ʼxʼ ¦ <b>@rosa [link](http://x)` |" in command("report", two, "--format=markdown").stdout  # noqa: RUF001
    suites = ElementTree.fromstring(command("report", two, "--format=junit").stdout)
    assert ("skipped" in suites.attrib, suites[0].get("skipped")) == (False, "0")


def test_the_paired_test_seldom_blames_an_agent_that_has_not_changed():
    """Exactly, for an agent that passes each trial by chance."""
    worst = 0
    for pairs, rate in product((4, 6, 10, 20, 60), (0.5, 0.8, 0.95)):
        differ = binom(pairs, 2 * rate * (1 - rate))
        alarms = ((n, k) for n in range(pairs + 1) for k in range(n + 1) if paired_test(k, n - k) < 0.05)
        worst = max(worst, sum(differ.pmf(n) * binom.pmf(k, n, 0.5) for n, k in alarms))
    assert 0.04 < worst < 0.055


def test_reasoning_goes_back_to_the_provider(solve):  # noqa: F811
    first = completion(calls=[("discover", {"query": "label"})])
    first[2]["choices"][0]["message"]["reasoning_content"] = "Let me look."
    solve(first, completion("Done."), extra={"reasoning_effort": "none"})
    assert (solve.messages[2]["reasoning_content"], solve.provider.seen[0].json["reasoning_effort"]) == (
        "Let me look.",
        "none",
    )


@pytest.mark.parametrize(
    "error",
    [
        {"error": {"code": "context_length_exceeded", "message": "Too long."}},
        {"object": "error", "code": 400, "message": "This model's maximum context length is 4096 tokens. However, …"},
        {
            "error": {
                "code": 400,
                "type": "exceed_context_size_error",
                "message": "the request exceeds the available context size",
            }
        },
    ],
)
def test_an_overflow_is_the_agents_failure(solve, error):  # noqa: F811
    with pytest.raises(ModelFailure, match="outgrew the model's context"):
        solve((400, {}, error))


def test_so_is_a_reply_that_was_cut_off(solve):  # noqa: F811
    cut = completion("")
    cut[2]["choices"][0]["finish_reason"] = "length"
    with pytest.raises(ModelFailure, match="cut off"):
        solve(cut)


def test_a_schema_with_servers_and_yaml_1_2():
    schema = _parse(b"""
servers: [{url: 'https://{host}/api/{version}/', variables: {version: {default: v2}}}]
paths:
  /countries/:
    get: {parameters: [{name: on, schema: {enum: [NO, =, 010, 2025-03-14, 7, 1.5, true, null]}}]}
""")
    [found] = EndpointIndex(schema).search("countries")
    assert found["path"] == "/api/v2/countries/"
    assert json.dumps(found["parameters"]) == json.dumps(
        [{"name": "on", "schema": {"enum": ["NO", "=", "010", "2025-03-14", 7, 1.5, True, None]}}]
    )


def test_discover_prefers_the_endpoint_that_is_named_after_the_subject():
    def post(name, *fields):
        body = {"content": {"application/json": {"schema": {"properties": {field: {} for field in fields}}}}}
        return {"post": {"operationId": f"dcim_{name}_create", "requestBody": body}, "get": {}}

    names = ("device-bays", "device-roles", "device-types", "device-bay-templates", "virtual-device-contexts", "ports")
    paths = {f"/api/dcim/{name}/": post(name, "device") for name in names} | {
        "/api/dcim/devices/": post("devices", "name")
    }
    index = EndpointIndex({"paths": paths})
    best = [index.search(query)[0] for query in ("create device", "create a device type", "list devices")]
    assert [f"{each['method']} {each['path'][10:]}" for each in best] == [
        "POST devices/",
        "POST device-types/",
        "GET devices/",
    ]


def test_cookies_and_head_pass_the_proxy(mock):
    cookie = "__Host-csrf=abc; Secure; Path=/"
    host = mock(in_turn((200, {"X-Agent-Session-Id": "s", "Set-Cookie": cookie}, b"12345")))
    with TrialProxy(Target.parse(host.url, ["Cookie: sessionid=ours"]), "s", 30) as proxy:
        head = httpx.head(proxy.url, headers={"Cookie": "csrftoken=1; sessionid=theirs"})
        httpx.post(proxy.url)
    assert (head.headers["Set-Cookie"], head.headers["Content-Length"]) == (cookie, "5")
    assert [seen.headers.get_all("Cookie") for seen in host.seen] == [
        ["csrftoken=1; sessionid=ours"],
        ["__Host-csrf=abc; sessionid=ours"],
    ]
