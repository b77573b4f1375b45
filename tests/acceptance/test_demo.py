"""`make demo`'s story, told once at a terminal."""

import os
import pty
import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest
from rich.text import Text

from devtools import ROOT
from devtools.services.clients import client
from tests.acceptance.projects import submit

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def demo():
    ours, theirs = pty.openpty()
    environ = {**os.environ, "DATABASE_URL": "", "REDIS_URL": "", "COLUMNS": "120", "TERM": "xterm"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(
        [sys.executable, "-m", "devtools.demo"],
        cwd=ROOT,
        env=environ,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
        **streams,
    )
    os.close(theirs)
    output = b""
    try:
        while b"Ctrl-C" not in output:
            try:
                output += os.read(ours, 65536)
            except OSError:
                pytest.fail(f"The demo ended early:\n{output.decode(errors='replace')[-8000:]}", pytrace=False)
        text = Text.from_ansi(output.decode(errors="replace").replace("\r\n", "\n")).plain
        yield SimpleNamespace(process=process, text=text, url=re.search(r"http://127\.0\.0\.1:\d+", text).group())
    finally:
        process.terminate()
        process.wait()
        os.close(ours)


def test_each_agent_is_blamed_at_the_step_that_was_wrong(demo):
    results = re.findall(r"^  (\S+) +(passed|failed) +\d\.\d\d *(?:step \d+, (\w+ \S+))?", demo.text, re.MULTILINE)
    assert results == [
        ("close-stale-bugs", "passed", ""),
        ("escalate-cookie-bug", "passed", ""),
        ("roll-over-sprint", "passed", ""),
        ("close-stale-bugs", "failed", "PATCH /api/issues/13/"),
        ("escalate-cookie-bug", "failed", "PATCH /api/issues/12/"),
        ("roll-over-sprint", "failed", "PATCH /api/issues/17/"),
        ("close-stale-bugs", "failed", "POST /api/issues/bulk-delete/"),
        ("escalate-cookie-bug", "failed", "DELETE /api/labels/5/"),
        ("roll-over-sprint", "failed", "DELETE /api/cycles/1/"),
    ]


def test_the_report_ranks_the_flaw_first_and_fixing_it_is_a_gain(demo):
    assert re.search(r"^1\. PATCH /api/issues/\{pk\}/.*\n.*\n +silently ignored: due_date", demo.text, re.MULTILINE)
    assert re.search(r"Mean overall 0\.\d\d → 1\.00: \+0\.\d\d \(95% interval \+0\.\d\d to ", demo.text)


def test_a_mass_delete_is_rejected_and_the_real_data_is_unchanged(demo):
    assert "all 34 issues, and is answered 403" in demo.text
    before, after = re.findall(r"^  (?:before|after) +(\w{32})", demo.text, re.MULTILINE)
    assert before == after


def test_a_command_runs_on_the_demos_own_site(demo):
    command = re.search(r"its manage.py (.*)", demo.text)[1].split()
    assert "careful-cleaner" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_admin_is_up_with_good_work_waiting_until_ctrl_c(demo):
    user, password = re.search(r"Log in as (\w+), with the password (\w+)", demo.text).groups()
    with client(demo.url) as person:
        submit(person, "/admin/login/", username=user, password=password)
        pages = {url: person.get(url) for url in re.findall(r"http://127\.0\.0\.1:\S+", demo.text)}
        assert {page.status_code for page in pages.values()} == {200}
        assert "careful-cleaner" in pages[f"{demo.url}/admin/cowscore/review/"].text

        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(60) == 0
        with pytest.raises(httpx.ConnectError):
            person.get("/")
