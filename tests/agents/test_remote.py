"""The console script and the client, with neither settings nor a database."""

import signal
import subprocess

import pytest

from cowscore_django.client import Client
from cowscore_django.errors import BadKey, BadRequest, CowscoreError, NotOpen, UnknownTask
from cowscore_django.models import Run, Session, Trial
from devtools.services.processes import wait_until
from tests.agents.conftest import HEADER, script
from tests.runs.driving import OBEY, command, edit, load

BY_REFERENCE = {
    "prompt": 'PATCH /api/issues/7/ {"estimate": 8}',
    "reference": [{"method": "PATCH", "path": "/api/issues/7/", "json": {"estimate": 8}}],
}
PLANTED = {
    "setup": [{"method": "POST", "path": "/api/issues/", "json": {"project": 1, "title": "x"}, "save": "new"}],
    "prompt": 'PATCH /api/issues/${new.id}/ {"estimate": 8}',
    "reference": [{"method": "PATCH", "path": "/api/issues/${new.id}/", "json": {"estimate": 8}}],
}


def test_a_run_a_regression_and_its_reports(remote, site, unchanged, tmp_path):
    tag = load(
        edit(7, estimate=3), BY_REFERENCE, PLANTED, {"prompt": "x", "expect": [edit(999, estimate=1)["expect"][0]]}
    )
    run = ("run", "--tag", tag, *HEADER)
    with unchanged():
        good = remote(*run, "--label", f"{tag}/a", "--agent", OBEY, "--json", "--junit", tmp_path / "junit.xml")
        bad = remote(*run, "--label", f"{tag}/b", "--agent", "env", "--fail-under=0.5", SPARE=site.api_key)
    assert good.statuses == ["passed"] * 3 + ["error"], good.stderr
    assert ("REQUIRE_SESSION is not set" in good.stderr, 'errors="1"' in (tmp_path / "junit.xml").read_text()) == (
        True,
        True,
    )
    assert (bad.status, "0 of 4 passed" in bad.stdout) == (1, True)
    seen = Trial.objects.filter(run__label=f"{tag}/b").first().stdout
    assert [name for name in ("COWSCORE_BASE_URL", "COWSCORE_API_KEY", "SPARE", "TOKEN") if f"{name}=" in seen] == [
        "COWSCORE_BASE_URL"
    ]
    assert command("report", f"{tag}/a", "--json").json == good.json
    assert Run.objects.get(label=f"{tag}/a").finished_at
    gate = remote("compare", f"{tag}/a", f"{tag}/b", "--fail-on-regression", "--format=markdown")
    assert (gate.status, f"| `{tag}-00` | 1/1 | 0/1 | regressed |" in gate.stdout) == (1, True)
    assert command("compare", f"{tag}/b", f"{tag}/a", "--fail-on-regression").status == 0


def test_a_stopped_run_is_resumed(server, bare, remote, tmp_path):
    tag, go = load(edit(7, estimate=3), edit(8, estimate=21)), tmp_path / "go"
    arguments = ("run", "--label", tag, "--tag", tag, *HEADER, "--agent", f"test -e {go} || sleep 60; {OBEY}")
    running = subprocess.Popen(
        script(server, *arguments), env=bare, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    wait_until(lambda: Session.objects.filter(agent=tag).count() == 2, "both trials to start")
    running.send_signal(signal.SIGTERM)
    assert running.wait(60) == 130
    assert set(Session.objects.filter(agent=tag).values_list("status", flat=True)) == {"discarded"}
    go.touch()
    assert remote(*arguments, "--resume", "--json").statuses == ["passed"] * 2


def test_what_the_script_says_without_a_key(remote):
    done = remote("report", "x", COWSCORE_API_KEY="", DJANGO_SETTINGS_MODULE="not.here")
    assert (done.status, done.stderr) == (2, "cowscore: Set COWSCORE_API_KEY to the site's API_KEY.\n")


def test_the_client(server, site):
    client, tag = Client(server.url, site.api_key), load(edit(7, estimate=3))
    assert {"slug": f"{tag}-00", "prompt": 'PATCH /api/issues/7/ {"estimate": 3}', "tags": [tag]} in client.tasks()
    session = client.open_session(f"{tag}-00", requested_by="Rosa")
    assert client.finish_session(session, score=True)["score"]["missing"] == 1
    assert site.api_key not in repr(client)
    for error, call in [
        (NotOpen, lambda: client.discard_session(session)),
        (UnknownTask, lambda: client.open_session("no such")),
        (BadRequest, lambda: client.request("POST", f"sessions/{session['id']}/promote")),
        (BadRequest, lambda: client.request("POST", "runs", {"label": "x", "trials": 10**9})),
        (BadKey, Client(server.url, "wrong").tasks),
    ]:
        with pytest.raises(error):
            call()
    with pytest.raises(CowscoreError, match="its URL_PREFIX"):
        Client(server.url, site.api_key, prefix="/elsewhere/").tasks()
