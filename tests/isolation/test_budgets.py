"""Sessions leave production its connections, its memory, its disk and its right of way."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

from devtools.services.database import Database
from devtools.services.postgres import ROLE, PrivatePostgres
from tests.lab import host
from tests.lab.host import Visitor, eventually

OURS = "SELECT count(*) FROM pg_stat_activity WHERE application_name ^@ 'cowscore-' AND datname = current_database()"


@pytest.fixture(scope="module")
def lab(module_launch):
    return host.create(module_launch.site(empty=True, settings="tests.lab.settings"))


def test_max_connections_holds_across_processes_and_each_gets_its_turn(lab, launch):
    servers = [launch.server(lab, cowscore={"MAX_CONNECTIONS": 7}, options=["--threads=4"]) for _ in range(3)]

    def work(number):
        visitor = Visitor(servers[number % 3])
        return [
            visitor.post(f"UPDATE lab_account SET balance = 1 WHERE id = {number + 1}", 0.03).status_code
            for _ in range(8)
        ]

    counts = []
    with ThreadPoolExecutor(12) as executor, lab.database.connect() as watching:
        results = [executor.submit(work, number) for number in range(12)]
        while not all(result.done() for result in results):
            counts += watching.execute(OURS).fetchone()
    assert {status for result in results for status in result.result()} == {200}
    assert 6 <= sorted(counts)[len(counts) // 2] <= 7
    assert max(counts) <= 7 + 2  # a process that has none connects for a moment, to ask


def test_sessions_are_refused_before_production_is(launch):
    lab = host.create(launch.site(empty=True, settings="tests.lab.settings"))
    server = launch.server(lab)
    visitor, person = Visitor(server), Visitor(server, None)
    lab.database.query(f'ALTER DATABASE "{lab.database.name}" CONNECTION LIMIT 20')
    with ExitStack() as busy:
        for _ in range(10):
            busy.enter_context(lab.database.connect())
        response = visitor.post("SELECT 1")
        assert (response.status_code, response.json()["error"]) == (503, "busy")
        assert "MAX_CONNECTIONS" in response.json()["detail"]
        assert person.value("SELECT 1") == 1
    assert visitor.value("SELECT 1") == 1


@pytest.mark.slow
def test_memory_follows_what_changed(lab, launch):
    with lab.database.connect() as connection:
        connection.execute("CREATE TABLE wide (id int PRIMARY KEY, flag bool, body text)")
        connection.execute(
            "INSERT INTO wide SELECT n, false, repeat(md5(n::text), 9600) FROM generate_series(1, 500) n"
        )
    lab.manage("migrate")
    server = launch.server(lab)
    visitor = Visitor(server)
    assert visitor.sql("UPDATE wide SET flag = true", timeout=120) == 500
    assert len(visitor.changes()) == 500
    [pid] = server.worker_pids()
    peak = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
    print(f"peak: {peak:.0f} MB")
    assert peak < 250


def test_an_update_past_the_limit_stops_soon_and_is_not_retried(lab, launch):
    with lab.database.connect() as connection:
        connection.execute("CREATE TABLE long AS SELECT n AS id, 0::bigint AS n FROM generate_series(1, 50000) n")
        connection.execute("CREATE SEQUENCE written")
    lab.manage("migrate")
    visitor = Visitor(launch.server(lab, cowscore={"LIMITS": {"rows": 1000}}))
    assert visitor.post("UPDATE long SET n = nextval('written')").status_code == 413
    assert 1000 < lab.database.query("SELECT last_value FROM written")[0][0] <= 2000
    assert visitor.sql("UPDATE long SET n = 1 WHERE id <= 1000") == 1000


def test_a_trigger_of_the_first_release_is_replaced(lab):
    old = "WHEN (current_setting('cowscore.capture', true) <> '') EXECUTE FUNCTION cowscore_capture()"
    lab.database.query(f'CREATE OR REPLACE TRIGGER "0_cowscore" AFTER UPDATE ON seat FOR EACH ROW {old}')
    assert "Out of date on public.seat" in lab.cowscore("doctor", "--json").stdout
    lab.manage("migrate")
    assert "Out of date" not in lab.cowscore("doctor", "--json").stdout


def test_production_has_right_of_way_whatever_the_connection_is_called(lab, launch):
    visitor = Visitor(launch.server(lab, env={"LAB_ON_CONNECT": "SET application_name = 'lab'"}))
    visitor.sql("UPDATE lab_account SET name = 'mine' WHERE id = 1")
    with lab.database.connect() as production:
        with pytest.raises(psycopg.errors.LockNotAvailable):
            production.execute("SELECT FROM lab_account WHERE id = 1 FOR UPDATE NOWAIT")
        production.execute("SET lock_timeout = '5s'")
        production.execute("UPDATE lab_account SET balance = 5 WHERE id = 1")
    assert eventually(lambda: visitor.value("SELECT balance FROM lab_account WHERE id = 1")) == 5


def test_a_promotion_under_an_assumed_role_gives_way(launch, services, tmp_path):
    if not isinstance(services.postgres, PrivatePostgres):
        pytest.skip("needs a superuser")
    lab = host.create(launch.site(empty=True, settings="tests.lab.settings"))
    root = Database(services.postgres.superuser_url)
    root.query(f"CREATE ROLE promoter LOGIN NOINHERIT PASSWORD 'promoter' IN ROLE {ROLE}")
    script = f"""
import threading, django, psycopg
from django.conf import settings
settings.DATABASES["default"] |= dict(USER="promoter", PASSWORD="promoter", OPTIONS=dict(assume_role="{ROLE}"))
django.setup()
from django.test import override_settings
from cowscore_django import *
from tests.lab.models import Account

def write():
    with psycopg.connect({lab.database.url!r}, options="-c lock_timeout=8s") as production:
        print(production.execute("UPDATE lab_account SET balance = 5 WHERE id = 1").rowcount)

def hang(promotion):
    if not thread.ident:
        thread.start()
        thread.join()

thread, session = threading.Thread(target=write), open_session()
with operation(session):
    Account.objects.filter(pk=1).update(name="promoted")
finish_session(session)
with override_settings(COWSCORE=dict(PROMOTION_CHECKS=[hang])):
    print(promote_session(session).status)
"""
    assert lab.run("-c", script, check=True).stdout.split() == ["1", "promoted"]
