"""Promoting a session equals running its requests for real on a twin database."""

import os
import random

import pytest

from tests.promotion.shop_site import Shop

SEEDS = range(int(os.environ.get("PROMOTION_SEEDS", 10)))


@pytest.fixture(scope="module")
def shared_twin(module_launch):
    return Shop(module_launch)


@pytest.fixture
def twin(shared_twin):
    shared_twin.reset()
    return shared_twin


def any_step(chance):
    """Keys and unique values come from small sets, so that steps often meet, collide and undo one another."""
    item, shelf, tag = chance.randint(1, 6), chance.randint(1, 3), chance.randint(1, 3)
    code, price = chance.choice("abcdefgh"), chance.choice(["0", "9.99", "10", "20.50"])
    data = chance.choice([None, {"a": [1, None]}, 'quote " and \\ (,)', "", "é\n"])
    return chance.choice(
        [
            ["create", "Item", item + 2, {"shelf_id": shelf, "code": code, "price": price, "data": data}],
            ["create", "Item", item + 2, {"shelf_id": 1, "code": f"item {item}"}],
            ["update", "Item", item, {"price": price}],
            ["update", "Item", item, {"code": code, "data": data}],
            ["update", "Item", item, {"weight": chance.random(), "sold_at": f"2025-03-0{item}T10:00:00.25Z"}],
            ["update", "Item", item, {"shelf_id": shelf}],
            ["delete", "Item", item, {}],
            ["swap", "Item", item, {"with": chance.randint(1, 3)}],
            ["tag", "Item", item, {"tags": chance.sample([1, 2, 3], chance.randint(0, 2))}],
            ["note", "Item", item, {}],
            ["create", "Shelf", shelf, {"name": chance.choice(["top", "low", "mid"])}],
            ["update", "Shelf", shelf, {"name": chance.choice(["top", "low", "mid", "end"]), "featured_id": item}],
            ["delete", "Shelf", chance.randint(2, 4), {}],
            ["mark up", "Shelf", shelf, {}],
            ["move all", "Shelf", shelf, {"to": chance.randint(1, 3)}],
            ["create", "Tag", tag, {"name": chance.choice(["NEW", "Sale", "rare"])}],
            ["update", "Tag", tag, {"name": chance.choice(["new", "old", "rare"])}],
            ["delete", "Tag", tag, {}],
        ]
    )


def in_both(shop, twin, chance):
    """Run one generated sequence in a session of the shop, and for real on the twin."""
    session, before = shop.server.control.open(), shop.contents()
    for _ in range(12):
        steps = [any_step(chance) for _ in range(chance.randint(1, 2))]
        assert shop.do(*steps, session=session) == twin.do(*steps), steps
    shop.server.control.finish(session)
    assert shop.contents() == before
    return session


@pytest.mark.parametrize("seed", SEEDS)
def test_promoting_all_at_once(shop, twin, seed):
    session = in_both(shop, twin, random.Random(seed))
    promotion = shop.promote(session)
    assert (promotion["conflicts"], promotion["status"]) == ([], "promoted")
    assert shop.contents() == twin.contents()


@pytest.mark.parametrize("seed", SEEDS)
def test_promoting_in_any_order_that_the_dependencies_allow(shop, twin, seed):
    chance = random.Random(f"steps {seed}")
    session = in_both(shop, twin, chance)
    remaining = sorted({1, *shop.promote(session, [1], dry_run=True)["remaining"]})
    while remaining:
        choice = [chance.choice(remaining)]
        promotion = shop.promote(session, choice)
        if promotion["missing"]:
            promotion = shop.promote(session, choice + [need["needs"] for need in promotion["missing"]])
        assert (promotion["missing"], promotion["conflicts"]) == ([], [])
        remaining = promotion["remaining"]
    assert shop.contents() == twin.contents()
