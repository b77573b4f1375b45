"""A session that is rebuilt after production has moved on."""

import pytest

from tests.lab.host import Visitor

BOOK = "INSERT INTO lab_book (id, shelf_id, title, pages) VALUES ({}, {}, 'new', 1)"


@pytest.mark.parametrize(
    ("mine", "theirs", "named"),
    [
        ("UPDATE seat SET place = 9 WHERE id = 2", "DELETE FROM seat WHERE id = 2", "seat (id=2)"),
        (
            "INSERT INTO lab_shelf VALUES (7, 'dup', 0)",
            "INSERT INTO lab_shelf VALUES (8, 'dup', 0)",
            "lab.Shelf (id=7)",
        ),
        ("INSERT INTO lab_visit VALUES (1, 4)", "DELETE FROM lab_account WHERE id = 4", "(account_id)=(4)"),
        ("DELETE FROM lab_account WHERE id = 4", "INSERT INTO lab_visit VALUES (1, 4)", "(id)=(4)"),
    ],
)
def test_a_clash_is_a_409_that_names_the_row(lab, mine, theirs, named):
    visitor = Visitor(lab)
    visitor.sql(mine)
    visitor.let_go()
    lab.site.database.query(theirs)
    response = visitor.post("SELECT 1")
    assert (response.status_code, response.json()["error"]) == (409, "conflict")
    assert named in response.json()["detail"]
    assert visitor.post("SELECT 1").json()["error"] == "not_open"
    document = lab.control.finish(visitor.id)
    assert (document["status"], document["score"], len(document["operations"])) == ("conflicted", None, 1)
    assert named in document["reason"]


def test_a_value_that_the_session_gave_up_is_no_clash(single):
    visitor = Visitor(single)
    visitor.sql("INSERT INTO lab_shelf VALUES (7, 'taken', 0)", "UPDATE lab_shelf SET name = 'free' WHERE id = 7")
    swap = "UPDATE lab_tag SET rank = {} WHERE slug = 'tag{}'"
    visitor.sql(swap.format(0, 1), swap.format(1, 2), swap.format(2, 1), "DELETE FROM seat WHERE id = 1")
    visitor.let_go()
    single.site.database.query("INSERT INTO lab_shelf VALUES (8, 'taken', 0); DELETE FROM seat WHERE id = 1")
    assert visitor.sql("SELECT name FROM lab_shelf WHERE id > 6 ORDER BY id") == [["free"], ["taken"]]
    assert visitor.sql("SELECT rank FROM lab_tag ORDER BY slug LIMIT 2") == [[2], [1]]


def test_the_hosts_triggers_count_both_the_session_and_production(single):
    visitor = Visitor(single)
    visitor.sql(BOOK.format(20, 4), BOOK.format(21, 4), *["UPDATE doc SET body = body || '!' WHERE id = 1"] * 3)
    audit = visitor.sql("SELECT * FROM audit ORDER BY id")
    visitor.let_go()
    assert visitor.sql("SELECT * FROM audit ORDER BY id") == audit
    visitor.let_go()
    single.site.database.query(f"{BOOK.format(30, 4)}; UPDATE doc SET body = body WHERE id = 1")
    assert visitor.value("SELECT book_count FROM lab_shelf WHERE id = 4") == 3
    assert visitor.sql("SELECT body, version FROM doc WHERE id = 1") == [["one!!!", 5]]
    assert visitor.sql("SELECT * FROM audit ORDER BY id")[:-1] == audit


def test_equal_rows_without_a_key_are_not_mistaken_for_each_other(single):
    visitor = Visitor(single)
    swap = "UPDATE lab_tag SET rank = {} WHERE slug = 'tag{}'"
    visitor.sql(swap.format(0, 1), swap.format(1, 2), swap.format(2, 1))  # so the rebuild goes step by step, and checks
    visitor.sql("DELETE FROM heap WHERE ctid = (SELECT min(ctid) FROM heap WHERE n = 1)")
    visitor.sql("UPDATE heap SET n = 5 WHERE n = 1")
    visitor.let_go()
    assert visitor.sql("SELECT n FROM heap ORDER BY n") == [[2], [5]]


@pytest.mark.parametrize("reads", [0, 20])  # enough of them for a checkpoint
def test_a_row_that_was_deleted_and_inserted_again_fires_no_update_trigger(single, reads):
    visitor = Visitor(single)
    visitor.sql("DELETE FROM doc WHERE id = 1", "INSERT INTO doc VALUES (1, 'again', 1)")
    for _ in range(reads):
        visitor.sql("SELECT 1")
    for _ in range(2):
        visitor.let_go()
        assert visitor.sql("SELECT body, version FROM doc WHERE id = 1") == [["again", 1]]


def test_a_dropped_column_is_refused_with_the_cause(single):
    database, visitor = single.site.database, Visitor(single)
    database.query("ALTER TABLE seat ADD colour text")
    visitor.sql("UPDATE seat SET colour = 'red' WHERE id = 1")
    database.query("ALTER TABLE seat DROP colour")
    response = visitor.post("SELECT 1")
    assert (response.status_code, response.json()["error"]) == (409, "conflict")
    assert "seat no longer has the column colour" in response.json()["detail"]
    assert visitor.changes()[0]["after"] == {"colour": "red"}


def test_ignored_rows_never_clash_and_transient_ones_are_not_rebuilt(launch, seeded):
    settings = {"IGNORE": ["lab.Visit", "lab.Account.balance"], "TRANSIENT": ["*.last_seen"], "HOLD_SECONDS": 0}
    visitor = Visitor(launch.server(seeded, cowscore=settings))
    visitor.sql(
        "INSERT INTO lab_visit VALUES (1, 4), (2, 5)",
        "UPDATE lab_account SET balance = 9 WHERE id IN (4, 5)",
        "UPDATE lab_account SET last_seen = 9, name = 'seen' WHERE id = 5",
    )
    seeded.database.query("DELETE FROM lab_account WHERE id = 4")
    assert visitor.sql("SELECT * FROM lab_visit") == [[2, 5]]
    assert visitor.sql("SELECT name, balance, last_seen FROM lab_account WHERE id = 5") == [["seen", 9, 0]]
    assert visitor.changes()[-1]["after"] == {"name": "seen", "last_seen": 9}
