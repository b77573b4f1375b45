"""The recipes in docs/frameworks.md, word for word, each in a process without settings. The models are mocks."""

import json
import subprocess
import sys
from importlib.util import find_spec

import httpx
import pytest

from cowscore_django.client import Client
from cowscore_django.models import Session
from cowscore_django.promotion.promote import experiment
from devtools import ROOT
from tests.references.conftest import HEADERS
from tests.runs.driving import edit, load
from tests.runs.mocks import completion, in_turn
from tests.test_docs import blocks

INSPECT, AGENTS_SDK, REWARDS = blocks((ROOT / "docs/frameworks.md").read_text(), "python")
EVALUATE = """
import json
from inspect_ai import eval
from inspect_ai.model import ModelOutput, ModelUsage, get_model

def reply(messages, *_):
    path = messages[0].text.split()[1]
    arguments = {"method": "PATCH", "path": path, "body": '{"estimate": 13}'}
    output = ModelOutput.for_tool_call("mockllm/model", "http_request", arguments)
    output = output if len(messages) == 1 else ModelOutput.from_content("mockllm/model", "Done.")
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output

[log] = eval(tracker(), model=get_model("mockllm/model", custom_outputs=reply), display="none", log_format="json")
assert log.status == "success", log.error
print(json.dumps([sample.scores["cowscore"].model_dump() for sample in log.samples]))
"""
WITH_THE_SDK = """
import asyncio, json, os, sys, agents, openai
from cowscore_django.client import Client

agents.set_tracing_disabled(True)
model = agents.OpenAIChatCompletionsModel("m", openai.AsyncOpenAI(base_url=sys.argv[2], api_key="none"))
client = Client(os.environ["SITE"], headers={"Authorization": "Token " + os.environ["TOKEN"]})
print(json.dumps(asyncio.run(evaluate(client, sys.argv[1], model))))
"""


@pytest.fixture
def python(server, bare, tmp_path):
    def python(code, *arguments):
        (tmp_path / "recipe.py").write_text(code)
        env = bare | {"SITE": server.url, "HOME": str(tmp_path)}
        done = subprocess.run([sys.executable, "recipe.py", *arguments], cwd=tmp_path, env=env, capture_output=True)
        assert not done.returncode, done.stderr.decode()
        return json.loads(done.stdout.splitlines()[-1])

    return python


@pytest.mark.skipif(not find_spec("inspect_ai"), reason="needs Inspect AI")
def test_inspect(python, unchanged, site, tmp_path):
    drawn = {
        "vars": {"it": {"one": "tracker.Issue", "where": {"estimate__isnull": True}}},
        "prompt": "PATCH /api/issues/${it.pk}/",
        "expect": edit("${it.pk}", estimate=13)["expect"],
    }
    tag = load(drawn, edit(7, estimate=2))
    assert len([line for line in INSPECT.splitlines() if line]) < 10
    with unchanged():
        right, wrong = python(INSPECT.replace('"live"', repr(tag)) + EVALUATE)
    assert (right["value"], wrong["value"], wrong["metadata"]["first_wrong"]) == ("C", "I", 1)
    assert 'estimate is "13" and should be "2"' in wrong["explanation"]
    assert experiment(Session.objects.get(pk=right["metadata"]["session"])) == "an evaluation"
    [log] = (tmp_path / "logs").iterdir()
    assert not any(secret in log.read_text() for secret in (site.api_key, "evalsite-token"))


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("inspect_ai"), reason="needs the dev group")
def test_the_agents_sdk(python, mock):
    call = completion(calls=[("set_priority", {"key": "WEB-7", "priority": "urgent"})])
    provider, tag = mock(in_turn(call, completion("Done."))), load(edit(7, priority="urgent"))
    code = AGENTS_SDK.replace("attempt.base_url]}", f"attempt.base_url], 'cwd': {str(ROOT)!r}}}")
    assert python(code + WITH_THE_SDK, f"{tag}-00", provider.url)["passed"]


def test_rewards(server, site):
    def policy(prompt, base_url):
        for label, issue in (("right", 7), ("stray", 8)):
            httpx.patch(f"{base_url}/api/issues/{issue}/", json={"estimate": 21}, headers={"X-Operation-Id": label})

    exec(REWARDS, recipe := {})
    client = Client(server.url, site.api_key, headers=HEADERS)
    assert recipe["rollout"](client, f"{load(edit(7, estimate=21))}-00", 1, policy) == (
        [("right", 1), ("stray", -0.25)],
        0,
    )
    with client.attempt(f"{load(edit(7, estimate=21))}-00") as left:
        assert httpx.get(f"{left.base_url}/_cowscore/api/tasks").status_code == 403
    assert left.session["status"] == "discarded"
