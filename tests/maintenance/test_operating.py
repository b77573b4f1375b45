import json
import os
import shutil
import subprocess
import textwrap

import pytest

from devtools.services.database import Database
from devtools.services.processes import Process, free_port

LEFT = """
SELECT (SELECT count(*) FROM pg_trigger WHERE tgname LIKE '%%cowscore%%'),
       (SELECT count(*) FROM pg_proc WHERE proname LIKE '%%cowscore%%'),
       (SELECT count(*) FROM pg_class WHERE relname LIKE '%%cowscore%%' AND relpersistence <> 't'),
       (SELECT count(*) FROM django_content_type WHERE app_label = 'cowscore'),
       (SELECT count(*) FROM django_migrations WHERE app = 'cowscore')
"""


def doctor(site):
    done = site.cowscore("doctor", "--json")
    return done.returncode, {check["name"]: check for check in json.loads(done.stdout)["checks"]}


def rename(server, session=None):
    session = session or server.control.open()
    return server.client(session=session).patch("/api/issues/7/", json={"title": "Renamed"})


def test_doctor_probes_and_changes_nothing(site, worker, unchanged):
    with unchanged():
        status, checks = doctor(site)
    assert status == 0
    assert "seen only inside its session" in checks["isolation"]["detail"]
    assert checks["triggers"]["level"] == checks["broker"]["level"] == "ok"
    assert site.database.query("SELECT 1 FROM cowscore_session WHERE agent = 'cowscore doctor'") == []


def test_doctor_finds_a_missing_trigger_and_migrate_adds_only_that(launch):
    site = launch.site(env={"REDIS_URL": ""})
    site.database.query('DROP TRIGGER "0_cowscore" ON tracker_label')
    status, checks = doctor(site)
    assert status == 1
    assert "tracker_label" in checks["triggers"]["detail"]
    with site.database.connect() as production, production.transaction():
        production.execute("UPDATE tracker_issue SET title = title")
        assert "stayed locked" not in site.manage("migrate").stdout
    assert doctor(site)[0] == 0


@pytest.mark.slow
def test_prune_then_uninstall_leave_nothing(launch):
    site = launch.site(env={"REDIS_URL": ""})
    server = launch.server(site)
    live, recent, old, discarded = sessions = [server.control.open() for _ in range(4)]
    for session in sessions:
        assert rename(server, session).status_code == 200
    for session in (recent, old):
        server.control.finish(session)
    site.cowscore("discard", discarded, check=True)
    site.database.query("UPDATE cowscore_session SET finished_at = now() - interval '31 days' WHERE id = %s", [old])

    assert json.loads(site.cowscore("prune", "--json", check=True).stdout)["deleted"] == 2
    assert {str(id) for (id,) in site.database.query("SELECT session_id FROM cowscore_operation")} == {live, recent}

    rename(server, live)
    assert all(site.database.query(LEFT)[0])
    for _ in range(2):
        site.cowscore("uninstall", check=True, stdin=subprocess.DEVNULL)
        assert site.database.query(LEFT) == [(0, 0, 0, 0, 0)]
    assert server.client().patch("/api/issues/7/", json={"title": "Production goes on"}).status_code == 200


@pytest.mark.slow
def test_pg_dump_and_restore_bring_the_triggers_and_an_open_session(launch, services, tmp_path):
    source, target = launch.site(), launch.site(empty=True)
    server = launch.server(source)
    session = server.control.open()
    rename(server, session)
    tools = getattr(services.postgres, "bin", None) or pytest.skip("needs the private PostgreSQL's pg_dump")
    subprocess.run([tools / "pg_dump", "-Fc", "-f", tmp_path / "dump", source.database.url], check=True)
    subprocess.run([tools / "pg_restore", "-e", "-d", target.database.url, tmp_path / "dump"], check=True)

    restored = launch.server(target)
    assert restored.client(session=session).get("/api/issues/7/").json()["title"] == "Renamed"
    assert restored.client(session=session).patch("/api/issues/8/", json={"title": "x"}).status_code == 200
    assert restored.client().get("/api/issues/7/").json()["title"] != "Renamed"


@pytest.mark.parametrize("runner", ["django", "pytest --nomigrations"])
def test_a_hosts_own_suite(launch, tmp_path, runner):
    (tmp_path / "test_host.py").write_text(
        textwrap.dedent("""
        from django.contrib.auth.models import Group
        from django.test import TestCase, TransactionTestCase

        from cowscore_django import open_session, operation

        class Ordinary(TestCase):
            def test_it(self):
                with self.assertNumQueries(1):
                    Group.objects.create(name="a")

        class WithSessions(TransactionTestCase):
            def test_one(self):
                session = open_session()
                with operation(session):
                    Group.objects.create(name="a")
                self.assertEqual((Group.objects.count(), session.operations.get().changes.count()), (0, 1))

            test_after_a_flush = test_one
        """)
    )
    site = launch.site(empty=True)
    if runner == "django":
        done = site.manage("test", tmp_path, "--noinput", check=False)
    else:
        done = site.run("-m", "pytest", "-c", os.devnull, "--rootdir", tmp_path, "--nomigrations", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Ran 3 tests" in done.stderr or "3 passed" in done.stdout
    assert site.database.query("SELECT 1 FROM pg_database WHERE datname = %s", [f"test_{site.database.name}"]) == []


@pytest.fixture
def pgbouncer(launch, services):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip("needs pgbouncer")
    site, port = launch.site(), free_port()
    with site.database.connect() as connection:
        info = connection.info
        login, direct = f"user={info.user} password={info.password}", {"HOST": info.host, "PORT": info.port}
    ini = services.workspace.new_path("pgbouncer")
    ini.write_text(
        f"[databases]\n* = host={direct['HOST']} port={direct['PORT']} {login}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 1\n"
    )
    process = Process(services.workspace, "pgbouncer", [program, *(["-u", "nobody"] * (os.geteuid() == 0)), str(ini)])
    process.wait_for_log("process up")
    yield site.variant(database=Database(f"postgres://evalsite@127.0.0.1:{port}/{site.database.name}")), direct
    process.stop()


@pytest.mark.slow
def test_behind_pgbouncer_in_transaction_mode(launch, pgbouncer):
    site, direct = pgbouncer
    careless = launch.server(site)
    response = rename(careless)
    assert response.status_code == 503
    assert 'COWSCORE["DATABASE"]' in response.json()["detail"]

    with Database(os.environ["DATABASE_URL"]).connect() as connection:
        login = {"USER": connection.info.user, "PASSWORD": connection.info.password}
    server = launch.server(site, cowscore={"DATABASE": direct | login}, workers=2)
    session = server.control.open()
    assert rename(server, session).status_code == 200
    # The pooler has a single server connection, so this would hang if the session had taken it.
    assert server.client().patch("/api/issues/7/", json={"priority": "urgent"}).json()["title"] != "Renamed"
    seen = server.client(session=session).get("/api/issues/7/").json()
    assert (seen["title"], seen["priority"]) == ("Renamed", "urgent")
    assert doctor(server.site)[0] == 0
