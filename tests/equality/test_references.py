"""Comparators and `compare` against a reference. tests/suites/library/cases.py tries the same with expectations."""

from itertools import permutations

import pytest

from cowscore_django.scoring.inputs.goal import Goal
from cowscore_django.scoring.inputs.rules import Rules
from cowscore_django.scoring.inputs.traits import Traits
from cowscore_django.scoring.result import score
from tests.scoring.build import World, put, table
from tests.suites.library.comparators import always, within_one

WORLD = World(
    [table("app.Item", estimate="int", title="text", size="text", data="json")],
    [put("item", id=1, estimate=10, title="Old", size="s")],
    {"item": Traits(choices=["size"], defaults={"title": "Untitled"})},
)


def passes(expected, actual, compare=(), comparators=()):
    reference, agent = (WORLD.play(put("item", id=1, **values)) for values in (expected, actual))
    return score(agent, [reference], Goal(compare=dict(compare)), Rules(comparators=dict(comparators))).passed


@pytest.mark.parametrize("comparators", list(permutations([("*.estimate", always), ("app.Item.estimate", within_one)])))
def test_the_most_specific_comparator_decides(comparators):
    assert passes({"estimate": 3}, {"estimate": 4}, comparators=comparators)
    assert not passes({"estimate": 3}, {"estimate": 7}, comparators=comparators)
    assert passes({"title": "New"}, {"title": "New", "estimate": 11}, comparators=comparators)
    assert not passes({"title": "New"}, {"title": "New", "estimate": 15}, comparators=comparators)


@pytest.mark.parametrize("compare", list(permutations([("app.Item", "text"), ("item.title", "unordered")])))
def test_a_field_named_by_its_table_wins_over_its_model(compare):
    assert passes({"title": "a, b"}, {"title": "b, a"}, compare)
    assert not passes({"title": "a, b"}, {"title": "c"}, compare)


@pytest.mark.parametrize(
    ("selector", "mode", "column", "expected", "actual", "right"),
    [
        ("app.Item", "text", "title", "Hello", "Hi", True),
        ("app.Item", "text", "title", "Hello", "Untitled", False),
        ("app.Item", "text", "size", "m", "l", False),
        ("app.Item", "text", "data", {"p": "Hello"}, {"p": "Hi"}, False),
        ("app.Item.data", "text", "data", {"p": "Hello"}, {"p": "Hi"}, True),
        ("app.Item.data", "text", "data", {"p": "Hello"}, "null", False),
        ("app.Item.data", "unordered", "data", [1, 2], [True, 2], False),
        ("app.Item.data", "unordered", "data", [1, 2], [2, 1.0], True),
        ("app.Item.data", "unordered", "data", '"a, b"', '"b, a"', False),
    ],
)
def test_compare(selector, mode, column, expected, actual, right):
    assert passes({column: expected}, {column: actual}, {selector: mode}) is right
