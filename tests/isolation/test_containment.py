"""Nothing gets out: whatever a view tries either joins the session or is refused, and the session survives."""

import psycopg
import pytest

from tests.lab.host import Visitor, eventually

JOIN = """driver_commit driver_commit_in_atomic driver_cursor close_and_go_on unjoined_thread standing_executor
thread_pool thread_inside_atomic to_thread insensitive_thread replica own_wrapper when_finished"""
REFUSED_SQL = [
    "COMMIT",
    "/* a /* nested */ comment */ end",
    "SELECT ';'; COMMIT AND CHAIN",
    "SELECT $x$'$x$; commit; SELECT $x$'$x$",
    "ROLLBACK",
    "BEGIN",
    "PREPARE TRANSACTION 'x'",
    "CLOSE ALL",
    'CLOSE "cowscore_guard"',
    "RELEASE SAVEPOINT cowscore",
    "CREATE TABLE escaped (id int)",
    "SELECT 1 AS id INTO escaped",
    "ALTER TABLE heap DISABLE TRIGGER USER",
    "TRUNCATE heap",
    "DO $$ BEGIN TRUNCATE heap; END $$",
    "SELECT pg_catalog.setval('audit_id_seq', 1)",
    "DO $$ BEGIN PERFORM setval('audit_id_seq', 1); END $$",
    "SET cowscore.capture = ''",
    "SELECT set_config('default_transaction_read_only', 'off', false)",
    "RESET ALL",
    "DO $$ BEGIN RESET ALL; DELETE FROM heap; END $$",
    "DELETE FROM cowscore_change",
]
NAMES = "SELECT name FROM lab_shelf WHERE id <= 3 ORDER BY id"


def test_these_join_the_session(lab, unchanged):
    with unchanged(lab.site.database):
        for stunt in JOIN.split():
            visitor = Visitor(lab)
            assert visitor.client.post(f"/stunt/{stunt}").status_code == 200, stunt
            visitor.let_go()
            assert visitor.sql(NAMES)[:2] == [["before the stunt"], ["stunt"]], stunt


def test_these_are_refused_and_the_session_goes_on(lab, unchanged):
    visitor = Visitor(lab)
    with unchanged(lab.site.database):
        visitor.sql("UPDATE lab_shelf SET name = 'earlier' WHERE id = 3")
        first = "UPDATE lab_shelf SET name = 'before the stunt' WHERE id = 1"
        for attempt in ["libpq_commit", "libpq_rollback", "other_database", "other_process", *REFUSED_SQL]:
            raw = attempt in REFUSED_SQL
            response = visitor.post(first, attempt) if raw else visitor.client.post(f"/stunt/{attempt}")
            assert (response.status_code, response.headers.get("X-Cowscore-Error")) == (501, "unsupported"), attempt
            assert visitor.sql(NAMES) == [["shelf 1"], ["shelf 2"], ["earlier"]], attempt
    assert len(visitor.changes()) == 1
    assert lab.site.database.query("SELECT to_regclass('escaped'), last_value FROM audit_id_seq") == [(None, 2)]


def test_a_response_that_is_falsy_is_not_taken_for_none(lab, unchanged):
    with unchanged(lab.site.database):
        assert Visitor(lab).client.post("/falsy").status_code == 204


def test_no_shared_cache_may_keep_a_sessions_response(single):
    assert Visitor(single).client.post("/falsy").headers["Cache-Control"] == "private, no-store"


def test_words_inside_strings_and_names_are_not_statements(single):
    query = """SELECT 'commit; truncate', E'\\'; commit', $$; end$$ AS "a; commit", 1 -- ; commit"""
    assert Visitor(single).sql(query) == [["commit; truncate", "'; commit", "; end", 1]]


@pytest.mark.parametrize("stunt", ["standing_executor", "lazy_worker"])
def test_a_worker_that_a_session_started_serves_production_afterwards(single, unchanged, stunt):
    with unchanged(single.site.database):
        Visitor(single).client.post(f"/stunt/{stunt}")
    assert single.client(user=None).post(f"/stunt/{stunt}").status_code == 200
    assert single.site.database.query("SELECT name FROM lab_shelf WHERE id = 2") == [("stunt",)]


def test_a_thread_that_outlives_its_operation_reaches_no_database(single, unchanged):
    visitor = Visitor(single)
    with unchanged(single.site.database):
        visitor.client.post("/stunt/outliving_thread")
        [outcome] = eventually(lambda: visitor.client.post("/stunt/what_happened_later").json()["result"])
    assert "operation that has ended" in outcome


def test_a_table_without_the_trigger_is_an_error_until_migrate(single):
    visitor = Visitor(single)
    with single.site.database.connect() as production:
        production.execute("CREATE TABLE latecomer (id int PRIMARY KEY)")
        try:
            response = visitor.post("INSERT INTO latecomer VALUES (1)")
            assert response.status_code == 501
            assert "latecomer" in response.json()["detail"]
            single.site.manage("migrate")
            assert visitor.sql("INSERT INTO latecomer VALUES (1)") == 1
        finally:
            production.execute("DROP TABLE latecomer")


def test_the_database_itself_refuses_to_commit(db, unchanged):
    from cowscore_django.isolation.connection.held import HeldConnection, Timeouts

    held = HeldConnection()
    with unchanged():
        held.begin(None, Timeouts(5, 1, 30))
        plain = psycopg.Cursor(held.driver)
        plain.execute("UPDATE tracker_issue SET title = 'escaped'; SET CONSTRAINTS ALL IMMEDIATE")
        with pytest.raises(psycopg.DataError, match="can never commit"):
            plain.execute("COMMIT")
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
            plain.execute("UPDATE tracker_issue SET title = 'escaped'")
    held.close()
