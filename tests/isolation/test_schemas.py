"""On unusual schemas, a rebuild and a promotion are exact, or refused with the cause."""

import json
import subprocess

import pytest

from devtools.services.database import Database
from devtools.services.postgres import PrivatePostgres, _account
from tests.lab import host
from tests.lab.host import Visitor


def promote(visitor):
    visitor.server.control.finish(visitor.id)
    return visitor.server.site.cowscore("promote", visitor.id)


@pytest.mark.parametrize(
    ("write", "read", "expected"),
    [
        ("DELETE FROM soft WHERE id = 2", "SELECT id FROM soft WHERE NOT alive", [2]),
        ("DELETE FROM soft WHERE id <= 2", "SELECT id FROM soft WHERE alive ORDER BY id", [3, 4]),
        ("UPDATE dozens SET dozens = 5 WHERE id = 1", "SELECT amount FROM stock WHERE id = 1", [60]),
        ("INSERT INTO ruled (id) VALUES (7)", "SELECT ruled FROM ruled_log WHERE ruled = 7", [7]),
        ("DELETE FROM ONLY city WHERE id = 1", "SELECT note FROM city WHERE id = 1", ["capital"]),
    ],
)
def test_it_is_kept(single, write, read, expected):
    visitor = Visitor(single)
    visitor.sql(write)
    visitor.let_go()
    assert [value for (value,) in visitor.sql(read)] == expected
    done = promote(visitor)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [value for (value,) in single.site.database.query(read)] == expected


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (["SET LOCAL lab.really = 'on'", "DELETE FROM soft WHERE id = 2"], "a trigger or a rule now stops its delete"),
        (["SET LOCAL lab.who = 'ada'", "DELETE FROM guarded WHERE id = 3"], "row-level security"),
    ],
)
def test_a_delete_that_needs_the_requests_settings_is_refused_by_name(single, unchanged, steps, cause):
    visitor = Visitor(single)
    visitor.sql(*steps, atomic=True)
    visitor.let_go()
    response = visitor.post("SELECT 1")
    assert response.status_code == 409
    assert cause in response.json()["detail"]
    with unchanged(single.site.database):
        assert cause in " ".join(promote(visitor).stdout.split())


@pytest.mark.parametrize(
    ("beside", "production"),
    [
        ("UPDATE heap SET n = 2 WHERE n = 1; INSERT INTO heap VALUES (1, 'x', '{}')", "SELECT 1"),
        ("UPDATE stock SET note = 'mine' WHERE id = 1", "UPDATE stock SET note = 'theirs' WHERE id = 1"),
    ],
)
def test_a_partly_redirected_delete_is_kept_beside_other_writes(single, beside, production):
    visitor = Visitor(single)
    visitor.sql("DELETE FROM soft WHERE id >= 3", *beside.split("; "))
    visitor.let_go()
    single.site.database.query(production)
    assert visitor.sql("SELECT id, alive FROM soft WHERE id >= 3") == [[4, False]]


def test_a_partly_redirected_delete_is_refused_when_production_may_be_the_reason(single):
    visitor = Visitor(single)
    visitor.sql("DELETE FROM soft WHERE id >= 3", "UPDATE soft SET note = 'mine' WHERE id = 1")
    visitor.let_go()
    single.site.database.query("UPDATE soft SET note = 'theirs' WHERE id = 1")
    response = visitor.post("SELECT 1")
    assert response.status_code == 409
    assert "soft (id=4) clashes with the real data: a trigger changed it" in response.json()["detail"]


def test_a_redirected_write_conflicts_like_any_other(single):
    visitor = Visitor(single)
    visitor.sql("UPDATE dozens SET dozens = 5 WHERE id = 1")
    single.site.database.query("UPDATE stock SET amount = 13 WHERE id = 1")
    assert promote(visitor).returncode == 1


def test_a_row_that_a_get_created_gives_way_to_productions(single):
    get_or_create = {"steps": ["INSERT INTO seat VALUES (8, 8)"]}
    reader, writer = Visitor(single), Visitor(single)
    assert reader.client.request("GET", "/sql", json=get_or_create).status_code == 200
    reader.let_go()
    writer.sql(*get_or_create["steps"])
    writer.let_go()
    single.site.database.query("INSERT INTO seat VALUES (9, 8)")
    assert reader.sql("SELECT id FROM seat WHERE place = 8") == [[9]]
    assert writer.post("SELECT 1").status_code == 409


def test_the_hosts_time_out_and_search_path_are_not_ours(launch, seeded):
    server = launch.server(seeded, env={"PGOPTIONS": "-c statement_timeout=150"})
    with seeded.database.connect() as connection:
        slow = "CREATE FUNCTION slow(int) RETURNS bool LANGUAGE sql AS 'SELECT pg_sleep(0.02) IS NOT NULL'"
        connection.execute(f"{slow}; ALTER TABLE seat ADD CONSTRAINT slow CHECK (slow(id)) NOT VALID".encode())
    try:
        visitor = Visitor(server)
        visitor.sql(*(f"INSERT INTO seat VALUES ({number}, {number})" for number in range(10, 22)))
        visitor.let_go()
        assert visitor.sql("SELECT count(*), current_setting('statement_timeout') FROM seat") == [[16, "150ms"]]
        assert visitor.sql('SET search_path = "Side"', """UPDATE "Note" SET v = 'w'""") == 1
        assert visitor.changes()[-1]["table"] == "Side.Note"
        server.control.finish(visitor.id)
        assert server.site.cowscore("promote", visitor.id).returncode == 0
    finally:
        seeded.database.query("DROP FUNCTION slow CASCADE")


def test_a_deferrable_constraint_in_a_schema_that_the_role_cannot_use(single, services):
    if not isinstance(services.postgres, PrivatePostgres):
        pytest.skip("needs a superuser")
    root = Database(services.postgres.superuser_url.removesuffix("postgres") + single.site.database.name)
    with root.connect() as connection:
        connection.execute("CREATE SCHEMA locked; CREATE TABLE locked.t (n int UNIQUE DEFERRABLE)")
    try:
        assert Visitor(single).sql("UPDATE seat SET place = 9 WHERE id = 1") == 1
    finally:
        root.query("DROP SCHEMA locked CASCADE")


def test_a_restored_backup_is_another_database(seeded, services, launch):
    source = services.postgres
    if not isinstance(source, PrivatePostgres):
        pytest.skip("needs a superuser")
    other = launch.services()
    other.stop_processes()
    restored = other.postgres
    backup = [source.bin / "pg_basebackup", "-Ddata", "-cfast", "--no-sync", f"-d{source.superuser_url}"]
    subprocess.run(["rm", "-r", "data"], cwd=restored._home, check=True)
    subprocess.run(backup, cwd=restored._home, check=True, **_account())
    restored.resume()
    script = f"""
import django; django.setup()
from django.db import connections
from cowscore_django import open_session, operation
from tests.lab.models import Tag
connections.settings["replica"]["PORT"] = {restored.port}
with operation(open_session()):
    Tag.objects.using("replica").create(slug="new", rank=9)
"""
    assert "may only read from 'replica'" in seeded.run("-c", script).stderr


def test_virtual_columns(launch):
    site = launch.site(empty=True, settings="tests.lab.settings")
    if site.database.query("SELECT current_setting('server_version_num')::int")[0][0] < 180000:
        pytest.skip("needs PostgreSQL 18")
    site.database.query("CREATE TABLE box (id int PRIMARY KEY, side int, area int GENERATED ALWAYS AS (side * side))")
    visitor = Visitor(launch.server(host.create(site)))
    visitor.sql("INSERT INTO box VALUES (1, 2)", "UPDATE box SET side = 3")
    assert [change["after"]["area"] for change in visitor.changes()] == [4, 9]
    assert promote(visitor).returncode == 0


TASKS = """
tasks:
  - {slug: view, prompt: Go, expect: [{update: lab.ShownStock, where: {number: 1}, set: {quantity: 7}}]}
  - {slug: tenant, prompt: Go, tenant: acme, expect: [{update: lab.Tag, where: {slug: tag1}, set: {rank: 7}}]}
  - {slug: nobody, prompt: Go, tenant: acne, answer: x}
"""


def test_expectations_on_a_view_and_on_a_tenant(single, tmp_path):
    (tmp_path / "tasks.yaml").write_text(TASKS)
    single.site.cowscore("load", tmp_path / "tasks.yaml", check=True)

    def passes(task, statement):
        visitor = Visitor(single, single.control.open(task=task))
        visitor.sql(statement)
        return single.control.score(visitor.id)["score"]["passed"]

    assert passes("view", "UPDATE shown_stock SET quantity = 7 WHERE number = 1")
    assert not passes("view", "UPDATE shown_stock SET quantity = 7, note = 'extra' WHERE number = 1")
    assert passes("tenant", "UPDATE acme.lab_tag SET rank = 7")
    assert not passes("tenant", "UPDATE lab_tag SET rank = 7 WHERE slug = 'tag1'")
    assert "no schema" in json.dumps(single.control.get(single.control.open(task="nobody")))
