"""Every case in cases.json gets its verdict."""

import json
from pathlib import Path

import pytest

from cowscore_django.rows.tables import Column, Table
from cowscore_django.scoring.result import score
from tests.scoring.build import LATER, Op, World, counts, drop, put, verdicts

CASES = {case["name"]: case for case in json.loads(Path(__file__).with_name("cases.json").read_text())["cases"]}
KINDS = {"uuid": "uuid", "integer": "int", "bigint": "int", "boolean": "bool", "date": "date", "text": "text"}
KINDS |= {"character varying": "text", "timestamp with time zone": "datetime"}


def scored(name):
    case = CASES[name]
    tables = [
        Table(
            table,
            "public",
            table,
            tuple(
                Column(
                    column,
                    sql,
                    KINDS[sql],
                    default="identity" if column == "id" else None,
                    references=(column.removesuffix("_id"), "id") if column in spec["fks"] else None,
                )
                for column, sql in spec["columns"].items()
            ),
            tuple(spec["pk"]),
        )
        for table, spec in case["tables"].items()
    ]
    world = World(tables, [put(row["table"], **row["row"]) for row in case["base"]])
    agent, reference = (
        [Op(*((drop if w["deleted"] else put)(w["table"], **w["row"]) for w in writes)) for writes in case[side]]
        for side in ("agent", "reference")
    )
    return score(world.play(*agent, at=LATER), [world.play(*reference)])


@pytest.mark.parametrize("name", CASES)
def test_verdict(name):
    result = scored(name)
    assert result.passed is CASES[name]["passes"]
    assert (result.figures.overall == 1) is result.passed
    assert result.feedback.startswith("Passed" if result.passed else "Failed")
    assert len(list(result.rows())) == result.figures.matched + result.figures.missing + result.figures.extra
    for figure, value in CASES[name].get("scores", {}).items():
        assert getattr(result.figures, figure) == pytest.approx(value)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("wrong_row", ["harmful"]),
        ("noop_save_instead", ["wasted"]),
        ("noop_save_extra", ["helpful", "wasted"]),
        ("edit_then_undo", ["helpful", "wasted", "wasted"]),
        ("wrong_then_fixed", ["wasted", "helpful"]),
        ("right_then_broken", ["helpful", "harmful"]),
        ("create_then_delete", ["helpful", "wasted", "wasted"]),
        ("collateral_delete", ["helpful"] * 4 + ["harmful"]),
        ("greedy_pairing", ["helpful", "harmful"]),
        ("greedy_blames_wrong_row", ["helpful"]),
        ("paper_figure_3_shape", ["helpful"] * 3 + ["harmful"] * 2),
    ],
)
def test_operations(name, expected):
    assert verdicts(scored(name)) == expected


def test_pairing_is_optimal_in_either_order():
    one, other = scored("greedy_pairing"), scored("greedy_pairing_reference_reversed")
    assert counts(one) == counts(other) == (2, 1, 0, 0)
    assert one.figures.overall == other.figures.overall


@pytest.mark.parametrize("name", ["wrong_row", "wrong_row_hard_deleted", "does_nothing", "composite_key_wrong_link"])
def test_nothing_matched_scores_nothing(name):
    assert scored(name).figures.overall == 0


def test_an_opposite_word_earns_no_credit():
    assert scored("opposite_enum").figures.content == 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [("identical", 1), ("single_calls_vs_bulk", 1 / 5), ("bulk_vs_single_calls", 1), ("edit_then_undo", 1 / 9)],
)
def test_efficiency(name, expected):
    assert scored(name).efficiency == pytest.approx(expected)
