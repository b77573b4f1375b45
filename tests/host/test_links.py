"""A many-to-many link that is removed and added again is no change."""

import pytest

from cowscore_django.admin.review.sheet import ReviewSheet
from cowscore_django.host.links import readded_positions
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Column, Table
from tests.policies.test_policies import judged, rule
from tests.promotion.helpers import finished, issue


def relabel(*more):
    def step():
        labels = issue(3).labels
        old = list(labels.all())
        assert old
        labels.set([*old, *more], clear=True)

    return step


@pytest.mark.parametrize(
    "entry",
    [
        rule("tracker.Issue", fields=["labels"]),
        rule("tracker.Issue.labels"),
        rule("*", actions=["delete"]),
        lambda operation: ("reject", "It changed something."),
    ],
)
def test_policies_do_not_see_it(db, entry):
    assert judged(relabel(), entry).decision == ""


def test_policies_see_a_new_link_beside_it(db):
    assert judged(relabel(8), rule("tracker.Issue", fields=["labels"])).decision == "reject"
    assert judged(relabel(8), rule("*", rows_over=1)).decision == ""


def test_the_review_page_lists_only_the_new_link(db):
    [(line, rows, _)] = ReviewSheet(finished(relabel(8))).net_effect(None)["lines"]
    assert (line.parts, [row["action"] for row in rows]) == (["labels + old"], ["insert"])


@pytest.mark.parametrize(
    ("key", "old", "new", "cancels"),
    [
        (("id",), {"role": "guest"}, {"role": "guest"}, True),
        (("id",), {"role": "guest"}, {"role": "owner"}, False),
        (("id",), {}, {"role": None}, False),  # the journal drops a deleted row's secrets
        (("team_id", "user_id"), {"role": "guest"}, {"role": "guest", "id": "1"}, True),
        (("team_id", "user_id"), {"role": "guest"}, {"role": "owner", "id": "1"}, False),
    ],
)
def test_only_an_equal_link_cancels_out(key, old, new, cancels):
    columns = (
        Column("id", "integer", "int", default="identity"),
        Column("team_id", "integer", "int", references=("team", "id")),
        Column("user_id", "integer", "int", references=("user", "id")),
        Column("role", "text", "text"),
    )
    old, new = {"id": "1", "team_id": "1", "user_id": "1", **old}, {"id": "2", "team_id": "1", "user_id": "1", **new}
    changes = [
        RowChange("member", "delete", {name: old[name] for name in key}, old, {}),
        RowChange("member", "insert", {name: new[name] for name in key}, {}, new),
    ]
    tables = {"member": Table("member", "public", "member", columns, key)}
    assert readded_positions(changes, tables) == ({0, 1} if cancels else set())
