import json
import os
import signal
import subprocess
import sys

import pytest

from devtools.services.processes import wait_until
from tests.runs.driving import OBEY, edit
from tests.runs.test_process import pid_in, wait_gone


@pytest.mark.slow
def test_two_workers_share_a_run_and_it_survives_the_death_of_one(launch, tmp_path):
    # Until the file `go` exists, an agent does its work and then waits, so each worker is caught holding one trial.
    script = f"{OBEY}; echo $$ > {tmp_path}/agent-$PPID; until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    agents = {"mine": {"command": script, "headers": ["Authorization: Token $AGENT_LOGIN"]}}
    site = launch.site(cowscore={"AGENTS": agents}, env={"AGENT_LOGIN": "evalsite-token-agent"})
    tasks = tmp_path / "tasks.json"
    tasks.write_text(json.dumps({"tasks": [{"slug": "estimate", **edit(7, estimate=21)}]}))
    site.cowscore("load", tasks, check=True)
    server = launch.server(site)
    options = ["--pool=solo", "--prefetch-multiplier=1"]
    for _ in range(2):
        launch.worker(site, options=options)
    before = site.database.checksums()

    def running():
        return site.database.query("SELECT id, worker FROM cowscore_trial WHERE status = 'running' ORDER BY id")

    run = ["run", "--base-url", server.url, "--celery", "--json", "--concurrency=2"]
    argv = [sys.executable, "manage.py", "cowscore", *run, "--label=shared", "--agent=mine", "--trials=4"]
    with subprocess.Popen(argv, cwd=site.directory, env=site.environ, stdout=subprocess.PIPE) as runner:
        try:
            (lost, victim), (_, survivor) = wait_until(lambda: len(now := running()) == 2 and now, "both workers")
            assert victim != survivor
            pid = int(victim.rpartition(":")[2])
            agent = pid_in(tmp_path / f"agent-{pid}")
            os.kill(pid, signal.SIGKILL)
            assert wait_gone(agent)
            site.database.query("UPDATE cowscore_trial SET claim_until = now() WHERE id = %s", [lost])  # not to wait
            (tmp_path / "go").touch()
            summary = json.loads(runner.communicate(timeout=120)[0])
        finally:
            runner.kill()
    assert (summary["trials"], summary["passed"]) == (4, 4)
    assert site.database.query("SELECT worker, attempts FROM cowscore_trial WHERE id = %s", [lost]) == [(survivor, 2)]
    statuses = site.database.query("SELECT status, count(*) FROM cowscore_session GROUP BY 1 ORDER BY 1")
    assert statuses == [("discarded", 1), ("scored", 4)]
    assert site.database.checksums() == before

    elsewhere = site.variant(cowscore={"AGENTS": {"other": f"touch {tmp_path}/ran"}})
    [result] = json.loads(elsewhere.cowscore(*run, "--label=unknown", "--agent=other").stdout)["results"]
    assert (result["status"], "name no agent 'other'" in result["reason"]) == ("error", True)
    assert not (tmp_path / "ran").exists()
