import os
import subprocess
import sys
from pathlib import Path

from cowscore_django.runs.agents.process import OUTPUT_BYTES, run_process
from devtools.services.processes import wait_until


def sh(script, stdin="", stop=bool):
    return run_process(["/bin/sh", "-c", script], stdin, os.environ, stop)


def pid_in(file):
    return int(wait_until(lambda: file.exists() and file.read_text().strip(), f"a process id in {file}"))


def wait_gone(pid):
    def gone():
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
        return state.strip()[:1] in ("", "Z")

    return wait_until(gone, f"process {pid} to end")


def test_the_prompt_goes_in_and_any_bytes_come_out():
    done = sh(r"cat; printf '\377' >&2; exit 3", "Close «7» $HOME")
    assert (done.code, done.stdout, done.stderr) == (3, "Close «7» $HOME", "\ufffd")


def test_an_agent_need_not_read_a_long_prompt():
    assert sh("echo ok", "x" * 1_000_000).stdout == "ok\n"


def test_long_output_keeps_its_start_and_end():
    text = sh("echo first; yes | head -c 20000000; echo last").stdout
    assert len(text) < OUTPUT_BYTES + 100
    assert (text[:5], text[-5:], "bytes left out" in text) == ("first", "last\n", True)


def test_stopping_ends_the_whole_group_even_what_ignores_sigterm(tmp_path):
    file = tmp_path / "pid"
    done = sh(
        f"echo so far; sh -c 'trap \"\" TERM; echo $$ > {file}.0; mv {file}.0 {file}; sleep 600' & wait",
        stop=file.exists,
    )
    assert (done.code, done.stdout) == (None, "so far\n")
    assert wait_gone(pid_in(file))


def test_what_an_agent_leaves_behind_is_ended():
    done = sh("sleep 600 & echo $!")
    assert done.code == 0
    assert wait_gone(int(done.stdout))


def test_an_agent_does_not_outlive_a_killed_runner(tmp_path):
    file = tmp_path / "pid"
    argv = ["/bin/sh", "-c", f"sleep 600 & echo $! > {file}; wait"]
    code = "from cowscore_django.runs.agents.process import *; "
    code += f"run_process({argv!r}, '', os.environ, lambda: print(flush=True))"
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[2], stdout=subprocess.PIPE
    ) as runner:
        runner.stdout.readline()
        sleeper = pid_in(file)
        runner.kill()
    assert wait_gone(sleeper)
