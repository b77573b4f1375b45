import json

from tests.lab.host import Visitor


def test_changes_keep_their_order_and_their_exact_values(single):
    visitor = Visitor(single)
    visitor.sql(
        "UPDATE typed SET docb = NULL, exact = 1.100, raw = '\\x00ff', ints = '{1,NULL}', double = 'NaN' WHERE id = 1",
        "UPDATE event SET region = 1 WHERE id = 1",
        "SELECT 1",
        atomic=True,
    )
    typed, left, arrived = visitor.changes()
    assert typed["after"] == {"docb": None, "exact": "1.100", "raw": "\\x00ff", "ints": [1, None], "double": "NaN"}
    assert [(c["table"], c["action"]) for c in (left, arrived)] == [("event", "delete"), ("event", "insert")]
    assert arrived["after"] == {"id": 1, "region": 1, "note": "a"}


def test_a_table_can_become_a_partition_and_is_captured_once(single):
    database = single.site.database
    database.query("CREATE TABLE event_2 (LIKE event INCLUDING ALL)")
    single.site.manage("migrate")
    database.query("ALTER TABLE event ATTACH PARTITION event_2 FOR VALUES IN (2)")
    try:
        visitor = Visitor(single)
        visitor.sql("INSERT INTO event VALUES (9, 2, 'new')")
        assert [change["table"] for change in visitor.changes()] == ["event"]
        assert single.site.cowscore("doctor").returncode == 0
    finally:
        database.query("DROP TABLE event_2")


def test_a_trigger_that_changes_a_row_of_the_same_statement_comes_after_it(single):
    database = single.site.database
    database.query(
        "CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN UPDATE node SET note = 'has children' WHERE id = NEW.parent; RETURN NULL; END $$; "
        "CREATE TRIGGER mark AFTER INSERT ON node FOR EACH ROW EXECUTE FUNCTION mark()"
    )
    try:
        visitor = Visitor(single)
        visitor.sql("INSERT INTO node VALUES (11, 10, 'child'), (10, NULL, 'parent')")
        assert [(c["action"], c["key"]["id"]) for c in visitor.changes()] == [
            ("insert", 11),
            ("insert", 10),
            ("update", 10),
        ]
        visitor.let_go()
        assert visitor.value("SELECT note FROM node WHERE id = 10") == "has children"
    finally:
        database.query("DROP FUNCTION mark CASCADE")


def test_the_statement_log_has_the_model_the_caller_and_caught_errors(single):
    visitor = Visitor(single)
    visitor.client.post("/autocommit/caught_errors/1")
    [(statements,)] = single.site.database.query(
        "SELECT statements FROM cowscore_operation WHERE session_id = %s", [visitor.id]
    )
    assert {statement["model"] for statement in statements} == {"lab.Book"}
    assert all(statement["caller"].startswith("tests.lab.operations:") for statement in statements)
    assert any(statement.get("sqlstate") == "23505" and statement["constraint"] for statement in statements)


def test_secrets_are_masked_and_stored_only_where_they_changed(launch, seeded):
    visitor = Visitor(launch.server(seeded, cowscore={"REDACT": ["lab.Shelf.name"], "HOLD_SECONDS": 0}))
    visitor.client.post(
        "/stunt/change_password?api_key=secret-in-the-query",
        json={"user": {"newPassword": "secret-in-the-body"}},
        headers={
            "Authorization": "Token secret-in-a-header",
            "X-Tenant": "secret-by-request",
            "X-Cowscore-Mask": "x-tenant",
        },
    )
    visitor.client.post("/stunt/what_happened_later", content=b'{"password": "secret-in-broken-json",')
    shown = json.dumps(visitor.document())
    for secret in ("secret-in", "hash-of", "token-of", "before the stunt"):
        assert secret not in shown
    assert visitor.changes()[1]["after"] == {"password": "********"}

    operations, changes = (
        str(
            seeded.database.query(
                f"SELECT {t}::text FROM cowscore_operation o, cowscore_change c "
                "WHERE c.operation_id = o.id AND session_id = %s",
                [visitor.id],
            )
        )
        for t in "oc"
    )
    for secret in ("secret-", "hash-of", "token-of"):
        assert secret not in operations
    assert "token-of" not in changes
    assert "hash-of-account-2" not in changes
    assert visitor.value("SELECT password FROM lab_account WHERE id = 1") == "new-hash-of-account-1"
