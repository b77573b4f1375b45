"""Both sides change one many-to-many set."""

import pytest

from tests.promotion.depot_site import kinds

HOSTS = [("set", "buyers"), ("redo", "buyers"), ("set", "owners"), ("redo softly", "owners")]
each_host = pytest.mark.parametrize(("how", "of"), HOSTS)


def link(how, of, *people):
    return "link", "Product", "lamp", {"how": how, "of": of, "people": people}


def members(depot, of):
    links = "depot_product_buyers l" if of == "buyers" else "(SELECT * FROM depot_ownership WHERE NOT deleted) l"
    rows = depot.database.query(f"SELECT name FROM {links} JOIN depot_person p ON p.id = person_id ORDER BY name")
    return [name for (name,) in rows]


@each_host
@pytest.mark.parametrize("before", [[], ["Ann"]])
def test_two_different_sets_are_one_conflict_with_names(depot, how, of, before):
    depot.do(*link(how, of, *before))
    [clash] = depot.race(link(how, of, "Bob"), link(how, of, "Cy"))["conflicts"]
    assert (clash["kind"], clash["row"], clash["column"]) == ("changed", "depot.Product (id=1)", of)
    assert (clash["before"], clash["agent"], clash["production"]) == (before, ["Bob"], ["Cy"])
    assert members(depot, of) == ["Cy"]


@each_host
def test_a_side_that_left_the_set_as_it_was_or_agrees_is_no_conflict(depot, how, of):
    depot.do(*link(how, of, "Ann", "Bob"))
    assert kinds(depot.race(link(how, of, "Ann", "Cy"), link(how, of, "Ann", "Bob"))) == []
    assert members(depot, of) == ["Ann", "Cy"]
    assert kinds(depot.race(link(how, of, "Ann", "Cy"), link(how, of, "Cy", "Di"))) == []
    assert members(depot, of) == ["Cy", "Di"]
    assert kinds(depot.race(link(how, of, "Bob"), link(how, of, "Bob"))) == []
    assert members(depot, of) == ["Bob"]


def test_additions_and_removals_go_together(depot):
    depot.do(*link("add", "buyers", "Ann"))
    session = depot.finished(link("add", "buyers", "Bob", "Di"), link("remove", "buyers", "Ann"))
    depot.do(*link("set", "buyers", "Cy", "Di"))
    assert kinds(depot.promote(session)) == []
    assert members(depot, "buyers") == ["Bob", "Cy", "Di"]


def test_a_set_is_compared_from_the_end_that_replaced_it(depot):
    ours, theirs = (("buy_only", "Person", "Ann", {"product": name}) for name in ("lamp", "desk"))
    [clash] = depot.race(ours, theirs)["conflicts"]
    assert (clash["row"], clash["column"], clash["production"]) == ("depot.Person (id=1)", "bought", ["desk"])


def test_the_sessions_own_promoted_links_are_not_productions(depot):
    session = depot.finished(link("add", "buyers", "Ann"), link("set", "buyers", "Ann", "Bob"))
    assert kinds(depot.promote(session, [1])) == kinds(depot.promote(session)) == []
    assert members(depot, "buyers") == ["Ann", "Bob"]
