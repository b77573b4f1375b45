"""The private services, on which every other test and both `make` commands stand."""

import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from devtools import ROOT
from devtools.services import Services, wait_until
from evalsite.tracker.models import Label

OWNER = """
import json, sys
from devtools.services import Services
with Services(private=True) as services:
    print(json.dumps([str(services.workspace.path), services.postgres.port, services.redis.port]), flush=True)
    sys.stdin.read()
"""


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_nothing_outlives_its_owner(number):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=ROOT, **pipes) as owner:
        directory, *ports = json.loads(owner.stdout.readline())
        assert all(map(listening, ports))
        owner.send_signal(number)
        owner.wait()
    wait_until(lambda: not Path(directory).exists(), "the directory to go")
    assert not any(map(listening, ports))


def test_named_servers_are_left_as_they_were(db, services, unchanged, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", db.url)
    monkeypatch.setenv("REDIS_URL", services.redis.url)
    with unchanged(), services.redis.connect() as redis:
        with Services() as guest:
            database = guest.postgres.create()
            database.query("CREATE TABLE scratch ()")
            redis.mset({f"{database.name}:key": 1, f"{db.name}:other": 1})
        assert not redis.exists(f"{database.name}:key")
        assert redis.delete(f"{db.name}:other") == 1
    assert not db.query("SELECT FROM pg_database WHERE datname = %s", [database.name])


def test_the_role_is_no_superuser(db, services):
    if not services.postgres.private:
        pytest.skip("DATABASE_URL chose the role")
    assert db.query("SELECT rolsuper FROM pg_roles WHERE rolname = current_user") == [(False,)]


def test_a_change_is_noticed_and_the_seed_restored(db, unchanged, seed_snapshot):
    with pytest.raises(AssertionError, match="tracker_issue_labels, tracker_label"), unchanged():
        Label.objects.get(name="bug").delete()
    seed_snapshot.restore()
    assert Label.objects.get(name="bug").issues.count() == 8
