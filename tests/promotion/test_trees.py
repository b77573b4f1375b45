"""Copying rows leaves sound trees and no new cycle, or refuses."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest

from tests.promotion.depot_site import kinds
from tests.promotion.test_races import until_someone_waits_for

LTREE = pytest.param("Ltree", marks=pytest.mark.skipif(not find_spec("treebeard.ltree"), reason="needs treebeard 5"))
MODELS = ["Mptt", "Sorted", "Path", "Nested", "Adjacent", LTREE]
SEEDS = range(int(os.environ.get("TREE_SEEDS", 1)))


def add(model, name, under=None):
    return "add", model, name, {"under": under}


def plant(depot, model, *paths):
    for path in paths:
        *above, name = path.split("/")
        depot.do(*add(model, name, *above[-1:]))


def outline(depot, model):
    return depot.do("outline", model, "all")


@pytest.mark.parametrize("model", ["Mptt", "Nested"])
def test_a_new_tree_takes_the_next_free_id(depot, model):
    session = depot.finished(add(model, "a"), add(model, "b", "a"))
    plant(depot, model, "x", "x/y")
    promotion = depot.promote(session)
    assert outline(depot, model) == ["a", "a/b", "x", "x/y"]
    assert {(each["field"], each["was"], each["now"]) for each in promotion["recomputed"]} == {("tree_id", 1, 2)}


@pytest.mark.parametrize("model", ["Sorted", "Path", "Adjacent", LTREE])
def test_two_roots_in_one_place_are_refused(depot, model):
    assert kinds(depot.race(add(model, "a"), add(model, "x"))) == ["tree"]
    assert outline(depot, model) == ["x"]


@pytest.mark.parametrize("model", MODELS)
def test_two_new_children_are_one_conflict_and_another_tree_is_none(depot, model):
    plant(depot, model, "a", "a/b", "x")
    assert kinds(depot.race(add(model, "c", "b"), add(model, "d", "b"))) == ["tree"]
    elsewhere = add(model, "y", "x"), ("edit", model, "b", {})
    assert kinds(depot.race(add(model, "e", "b"), *elsewhere)) == []
    assert outline(depot, model) == ["a", "a/b", "a/b/d", "a/b/e", "x", "x/y"]


def test_a_shift_that_misses_productions_new_tree_is_refused(depot):
    plant(depot, "Sorted", "m")
    assert kinds(depot.race(add("Sorted", "a"), add("Sorted", "z"))) == ["tree"]


def test_a_fault_that_was_there_before_stops_nothing(depot):
    plant(depot, "Mptt", "a", "a/b", "a/c")
    depot.database.query("UPDATE depot_mptt SET level = 5 WHERE name = 'b'")
    assert kinds(depot.race(add("Mptt", "d", "c"))) == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", MODELS)
def test_any_two_changes_leave_a_sound_tree_or_none_of_the_sessions(depot, model, seed):
    chance = random.Random(f"{model} {seed}")
    plant(depot, model, "a", "a/b", "a/b/c", "a/d", "x", "x/y")

    def step(new):
        leaf, inner = chance.choice("cdy"), chance.choice("abx")
        moves = [] if model == "Sorted" else [("move", model, leaf, {"under": inner})] * 2
        return chance.choice(
            [add(model, new), add(model, new, chance.choice("abcdxy")), ("delete", model, leaf), *moves]
        )

    ours = step("new")
    session = depot.finished(ours)
    depot.do(*step("other"))
    before, promotion = outline(depot, model), depot.promote(session)
    after = {path.split("/")[-1]: path.split("/")[-2:-1] for path in outline(depot, model)}
    expected = {path.split("/")[-1]: path.split("/")[-2:-1] for path in before}
    if promotion["changes"] and not promotion["conflicts"]:
        expected.pop(ours[2], None)
        expected |= {ours[2]: [each for each in ours[3].values() if each]} if ours[0] != "delete" else {}
    assert after == expected


def test_a_root_in_flight_that_has_read_the_highest_id_keeps_it(depot):
    session = depot.finished(add("Mptt", "a"))
    with ThreadPoolExecutor(1) as threads, depot.database.connect(autocommit=False) as person:
        person.execute("SELECT max(tree_id) FROM depot_mptt")
        future = threads.submit(depot.promote, session)
        until_someone_waits_for(depot.database, person, future)
        person.execute("INSERT INTO depot_mptt (name, lft, high, tree_id, level) VALUES ('x', 1, 2, 1, 0)")
    assert kinds(future.result()) == []
    assert depot.database.query("SELECT name, tree_id FROM depot_mptt ORDER BY 1") == [("a", 2), ("x", 1)]


def boss(name, other):
    return "edit", "Person", name, {"boss": other}


def test_a_cycle_that_the_session_did_not_see_is_refused(depot):
    depot.do(*boss("Bob", "Cy"))
    [clash] = depot.race(boss("Ann", "Bob"), boss("Cy", "Ann"))["conflicts"]
    assert (clash["kind"], clash["row"]) == ("cycle", "depot.Person (id=1)")
    assert "depot.Person (id=3) now has depot.Person (id=1) as boss_id" in clash["detail"]


def test_a_cycle_that_the_session_saw_is_meant(depot):
    depot.do(*boss("Bob", "Ann"))
    assert kinds(depot.race(boss("Ann", "Bob"), boss("Cy", "Ann"))) == []
    assert kinds(depot.race(boss("Di", "Di"))) == []


def test_a_move_in_flight_is_waited_for(depot):
    session = depot.finished(boss("Ann", "Bob"))
    with ThreadPoolExecutor(1) as threads, depot.database.connect(autocommit=False) as person:
        person.execute("UPDATE depot_person SET boss_id = 1 WHERE id = 2")
        future = threads.submit(depot.promote, session)
        until_someone_waits_for(depot.database, person, future)
    assert kinds(future.result()) == ["cycle"]
