"""The examples in docs/runs.md are run as written, on this server and on tasks and labels of the test's own."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from cowscore_django.models import Trial
from devtools import ROOT
from evalsite.tracker.models import Issue
from tests.promotion.helpers import configured
from tests.runs import scripted
from tests.runs.driving import command, edit, load, run
from tests.runs.mocks import completion, in_turn
from tests.test_docs import blocks

MANUAL = (ROOT / "docs/runs.md").read_text()
LOOP, MODEL, ON_WORKERS = blocks(MANUAL, "sh")
FUNCTION, AGENTS, HOSTS_TEST = blocks(MANUAL, "python")
ENVIRON = {"TOKEN": "evalsite-token-agent", "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

HOSTS_FIXTURE = """
import pytest
from django.core.management import call_command
from tests.runs.scripted import obey as solve

@pytest.fixture
def token(transactional_db):
    call_command("seed")
    return "evalsite-token-agent"
"""


@pytest.fixture
def follow(db, server, tmp_path, monkeypatch):
    """Runs a block's cowscore commands in a folder of their own, and returns what each printed."""
    monkeypatch.chdir(tmp_path)
    for name, value in ENVIRON.items():
        monkeypatch.setenv(name, value)
    tag = load(edit(7, estimate=21))

    def follow(block):
        script = re.sub(r"https?://\S+", server.url, block.replace("\\\n", ""))
        script = re.sub(r"\b(before|after|baseline|nightly)\b", rf"\1-{tag}", script)
        printed = []
        for line in re.findall(r"^python manage.py cowscore (.*)", script, re.MULTILINE):
            done = command(*shlex.split(line), *(["--tag", tag] if line.startswith("run") else []))
            assert done.status == 0, done.stderr
            printed.append(done.stdout)
        return printed

    return follow


def test_the_loop(follow, tmp_path, unchanged):
    shutil.copy(scripted.__file__, tmp_path / "my_agent.py")
    with unchanged():
        *summaries, comparison = follow(LOOP)
    assert ["3 of 3 passed" in summary for summary in summaries] == [True] * 3
    assert "Pairs of trials compared: 3." in comparison


def test_the_function(db, server, tmp_path, monkeypatch):
    (tmp_path / "manuals_agent.py").write_text(FUNCTION)
    monkeypatch.syspath_prepend(tmp_path)
    tag = load({"prompt": "How many issues are there?", "answer": f"There are {Issue.objects.count()} issues."})
    done = run(server, tag, agent="manuals_agent.solve")
    assert done.statuses == ["passed"], done.stdout


def test_the_model(follow, mock, monkeypatch):
    write = {"method": "PATCH", "path": "/api/issues/7/", "body": {"estimate": 21}}
    provider = mock(in_turn(completion(calls=[("execute", write)]), completion("Done.")))
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    [summary] = follow(MODEL)
    assert "1 of 1 passed" in summary


def test_the_transcript(db, server):
    tag = load(edit(7, estimate=21))
    run(server, tag, agent=f'printf %s {shlex.quote(blocks(MANUAL, "json")[0])} > "$COWSCORE_TRANSCRIPT"')
    trial = Trial.objects.get(run__label=tag)
    assert (trial.input_tokens, trial.output_tokens) == (1200, 80)
    assert [step["kind"] for step in trial.transcript] == ["search", "request", "tool", "message"]


def test_the_workers(follow, site, launch, tmp_path):
    (tmp_path / "agents").mkdir()
    shutil.copy(scripted.__file__, tmp_path / "agents/careful.py")
    exec(AGENTS, settings := {})
    there = site.variant(cowscore=settings["COWSCORE"], directory=tmp_path, env={**ENVIRON, "PYTHONPATH": str(ROOT)})
    launch.worker(there, options=["--pool=solo", "--queues=agents"])
    with configured(**settings["COWSCORE"]):
        [summary] = follow(ON_WORKERS)
    assert "1 of 1 passed" in summary


def test_the_fixture(launch, tmp_path):
    (tmp_path / "test_host.py").write_text(HOSTS_FIXTURE + HOSTS_TEST)
    (tmp_path / "tasks.yaml").write_text(json.dumps({"tasks": [{"slug": "close-stale-bugs", **edit(7, estimate=21)}]}))
    (tmp_path / "pytest.ini").touch()
    environ = {"REDIS_URL": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(ROOT)}
    site = launch.site(empty=True, directory=tmp_path, env=environ)
    done = site.run("-m", "pytest", "-p", "pytest_django.plugin", "-p", "cowscore_django.pytest_plugin")
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout + done.stderr
