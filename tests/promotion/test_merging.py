"""The session and production have both written one row, or rows around it."""

import pytest

from tests.promotion.depot_site import kinds


def edit(**values):
    return "edit", "Product", "lamp", values


def take(what, amount, how="F"):
    return "take", "Product", "lamp", {"what": what, "amount": amount, "how": how}


@pytest.mark.parametrize("how", ["F", "sql"])
def test_an_ignored_counter_gets_both_parts(depot, how):
    promotion = depot.race(take("stock", 1, how), take("stock", 5))
    assert depot.lamp("stock") == (4,)
    assert [(each["field"], each["was"], each["now"]) for each in promotion["recomputed"]] == [("stock", 9, 4)]


@pytest.mark.parametrize(("amount", "how"), [(6, "F"), (1, "guarded")])
def test_but_not_below_zero_nor_past_the_hosts_own_test(depot, amount, how):
    assert kinds(depot.race(take("stock", amount, how), take("stock", 5))) == ["changed"]
    assert depot.lamp("stock") == (5,)


def test_an_ignored_count_that_python_worked_out_stays_productions(depot):
    [warning] = depot.race(take("stock", 1, "save"), take("stock", 5))["warnings"]
    assert "keeps production's stock, 5" in warning
    assert depot.lamp("stock") == (5,)


@pytest.mark.parametrize("step", [take("tickets", 2), take("tickets", 2, "save"), ("sell", "Product", "lamp")])
def test_the_same_thing_is_not_sold_twice(depot, step):
    assert kinds(depot.race(step, step)) == ["changed"]


def test_both_may_set_the_same_value(depot):
    step = edit(city="Rome", tickets=7, iban="new")
    assert kinds(depot.race(step, step)) == []


def test_what_the_agent_only_saved_again_stays_productions(depot):
    session = depot.finished(edit(city="Rome"))
    depot.do(*edit(iban="theirs", token="theirs"))
    theirs = depot.lamp("iban, token, digest, updated_by")
    assert depot.promote(session)["warnings"] == []
    assert depot.lamp("city, iban, token, digest, updated_by") == ("Rome", *theirs)


def test_an_encrypted_value_is_compared_as_the_host_reads_it(depot):
    assert kinds(depot.race(edit(iban="ours"), edit(city="Rome"))) == []
    assert depot.lamp("iban")[0].endswith(":ours")
    [clash] = depot.race(edit(iban="again"), edit(iban="theirs"))["conflicts"]
    assert clash["column"] == "iban"
    assert kinds(depot.race(("delete", "Product", "lamp"), edit())) == []


def test_an_ignored_value_that_the_request_gave_is_work_and_is_warned_of(depot):
    session = depot.finished(("set_column", "Product", "lamp", {"rank": 3}), take("stock", 1))
    depot.do(*edit(rank=8))
    [warning] = depot.promote(session)["warnings"]
    assert "the agent's rank, 3, replaces the 8" in warning
    assert depot.lamp("rank") == (3,)
    audit = depot.database.query("SELECT event, number FROM cowscore_auditentry WHERE session_id = %s", [session])
    assert sorted(audit) == [("did", 1), ("promoted", 1), ("promoted", 2)]


@pytest.mark.parametrize("ours", [edit(deleted=True), ("delete", "Product", "lamp")])
@pytest.mark.parametrize(
    "theirs",
    [
        ("edit", "Part", "leg", {"product": "lamp"}),
        ("link", "Product", "lamp", {"how": "add", "people": ["Bob"]}),
        ("note", "Product", "lamp"),
    ],
    ids=["moved", "linked", "generic"],
)
def test_a_child_without_a_creation_time_stops_a_delete(depot, ours, theirs):
    assert kinds(depot.race(ours, theirs)) == ["referenced"]


def test_old_children_do_not_stop_a_soft_delete(depot):
    depot.do("link", "Product", "lamp", {"how": "add", "people": ["Bob"]})
    assert kinds(depot.race(edit(deleted=True), ("edit", "Part", "leg", {}))) == []
