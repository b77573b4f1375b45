"""What no adapter claims is recorded, or blocked."""

import itertools
import json
from urllib.parse import urlsplit

import pytest

NUMBERS = itertools.count()
STUNTS = [
    ("connect", "socket", "http"),
    ("send", "socket", "http"),
    ("program", "process", "file"),
    ("shell", "process", "file"),
    ("write", "file", "file"),
    ("remove", "file", "file"),
    ("move", "file", "file"),
    ("database", "socket", "table"),
    ("standing_database", "socket", "table"),
]


@pytest.fixture(scope="module")
def blocking(host, module_launch):
    allow = [f"localhost:{urlsplit(host.web.url).port + 1}", "true", str(host.files / "allowed")]
    return module_launch.server(host.site, cowscore={"EFFECTS": {"unknown": "block", "allow": allow}})


def prepare(host, stunt, server=None):
    number = next(NUMBERS)
    (host.files / f"there-{number}").touch()
    if stunt in ("send", "standing_database"):  # production opens the connection
        host.do("bare/pool" if stunt == "send" else "bare/standing_database", None, server)
    return {"n": number}


@pytest.mark.parametrize(("stunt", "kind", "changes"), STUNTS)
def test_it_is_recorded_with_the_hosts_line_and_the_setting(host, stunt, kind, changes):
    query, session = prepare(host, stunt), host.open()
    before = host.production()
    host.do(f"bare/{stunt}", session, **query)
    assert any(name.startswith(changes) for name in host.changed_since(before))
    [effect] = host.effects(session)
    assert (effect["kind"], effect["state"]) == (kind, "sent")
    assert effect["detail"]["caller"].startswith("tests.containment.host.areas.bare:")
    assert 'COWSCORE["EFFECTS"]["allow"]' in effect["detail"]["remedy"]


@pytest.mark.parametrize(("stunt", "kind", "changes"), STUNTS)
def test_it_is_blocked(host, blocking, stunt, kind, changes):
    query, session = prepare(host, stunt, blocking), host.open()
    with host.untouched():
        assert host.request(f"bare/{stunt}", session, blocking, **query).status_code == 500
    assert {(effect["kind"], effect["state"]) for effect in host.effects(session)} == {(kind, "blocked")}
    host.do(f"bare/{stunt}", None, blocking, **prepare(host, stunt, blocking))  # production is not held up


def test_what_is_allowed_or_harmless_passes_unlisted(host, launch):
    allow = [f"localhost:{urlsplit(host.web.url).port}", "touch", str(host.files)]
    server = launch.server(host.site, cowscore={"EFFECTS": {"unknown": "block", "allow": allow}})
    session = host.open()
    for stunt in ("connect", "program", "write", "remove"):
        before = prepare(host, stunt), host.production()
        host.do(f"bare/{stunt}", session, server, **before[0])
        assert host.changed_since(before[1])
    host.do("bare/harmless", session)
    assert host.effects(session) == []
    assert host.request("bare/shell", session, server, n=0).status_code == 500, "`touch` does not allow a whole script"


@pytest.mark.slow
def test_it_shows_on_the_score_the_run_the_promotion_and_doctor(host, tmp_path):
    tasks = tmp_path / "tasks.yaml"
    tasks.write_text("tasks: [{slug: gate, prompt: Go, answer: done}]")
    script = "import os, httpx; httpx.post(os.environ['COWSCORE_BASE_URL'] + '/do/bare/connect'); print('done')"
    (tmp_path / "agent.py").write_text(script)
    host.site.cowscore("load", tasks, check=True)
    agent = f"{host.site.python} {tmp_path / 'agent.py'}"
    site = host.site.variant(env={"CELERY_BROKER_URL": ""})
    done = site.cowscore("run", "--label=gate", "--task=gate", f"--base-url={host.server.url}", f"--agent={agent}")
    assert "This left the session: a connection to 127.0.0.1" in done.stdout, done.stdout + done.stderr
    report = json.loads(site.cowscore("report", "gate", "--json", check=True).stdout)
    assert [(each["kind"], each["sessions"]) for each in report["uncontained"]] == [("socket", 1)]
    session = report["results"][0]["session"]
    assert "areas.bare:" in host.server.control.get(session)["score"]["feedback"]
    assert "already done this for real" in site.cowscore("promote", session, "--force", "--dry-run").stdout
    findings = {each["name"]: each for each in json.loads(site.cowscore("doctor", "--json").stdout)["checks"]}
    assert findings["gate"]["level"] == findings["agents"]["level"] == "warning"
    assert "in connect" in findings["gate"]["detail"]


def test_removing_a_large_upload_by_its_path_is_held(host):
    upload = host.files / "media" / "large.bin"
    upload.parent.mkdir(exist_ok=True)
    with upload.open("wb") as file:
        file.truncate(101 * 2**20)
    session = host.open()
    assert host.do("bare/remove_upload", session, name=upload.name) is False
    assert upload.exists()
    host.promote(session)
    assert not upload.exists()


def test_a_write_under_a_storage_that_the_view_made_is_held(host):
    session = host.contained("bare/own_storage", "file export.csv")
    assert [(effect["kind"], effect["state"]) for effect in host.effects(session)] == [("file", "held")]
