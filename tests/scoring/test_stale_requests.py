"""What is left out of a request that is run again on newer data, and what is left out of a product's revisions."""

import json

import pytest

from cowscore_django.presets import wagtail
from cowscore_django.scoring.inputs.rules import Layouts, ProductRules, Rules
from cowscore_django.scoring.inputs.stale_lists import StaleLists
from cowscore_django.scoring.inputs.write_backs import WriteBacks
from cowscore_django.scoring.result import score
from tests.scoring.build import Op, World, drop, put, table

LINK = table("app.Tagging", issue_id=">issue", label_id=">label")
PAGE = table("app.Page", title="text", intro="text")
REVISION = table(
    "wagtailcore.Wagtailcore_Revision",
    base_content_type_id="int",
    object_id="text",
    object_str="text",
    approved_go_live_at="datetime",
    content="json",
)


def set_labels(old, new, body):
    """As hosts do it: remove every link, and add those of the list."""
    world = World([LINK], [put("tagging", id=label, issue_id=1, label_id=label) for label in old])
    writes = [drop("tagging", id=label) for label in old]
    writes += [put("tagging", id=100 + label, issue_id=1, label_id=label) for label in new]
    return world.play(Op(*writes), method="PATCH", path="/", body=body)


@pytest.mark.parametrize(
    ("then", "sent", "removed"),
    [([1], [1, 2], ["1"]), ([1], [2, 3], ["1", "9"]), ([], [2], ["9"]), ([1], [], ["1", "9"])],
    ids=["adds", "replaces", "names one", "clears"],
)
def test_only_a_list_that_added_a_link_spares_productions(then, sent, removed):
    recorded, again = (set_labels(old, sent, {"labels": sent}) for old in (then, [*then, 9]))
    left = StaleLists(Layouts(Rules(), recorded)).without(recorded.steps[0], again.steps[0].changes)
    assert [change.before["label_id"] for change in left if change.action == "delete"] == removed


def test_a_new_rows_copy_of_an_old_value_takes_productions():
    def save(title_now):
        form = {"title": "Team", "intro": "Hello", "slug": "team"}
        world = World([PAGE, REVISION], [put("page", id=1, title=title_now, intro="")])
        copy = put(REVISION.name, id=5, object_str="Team", content=form)
        return world.play(Op(copy, put("page", id=1, title="Team", intro="Hello")), method="POST", path="/", body=form)

    recorded, again = save("Team"), save("Our team")
    copy, page = WriteBacks(recorded.tables).without(recorded.steps[0], again.steps[0].changes)
    assert page.after == {"intro": "Hello"}
    assert copy.after["object_str"] == "Our team"
    assert json.loads(copy.after["content"]) == {"title": "Our team", "intro": "Hello", "slug": "team"}


def test_only_a_pages_last_revision_counts_in_wagtail():
    def saves(*titles, **first):
        writes = [
            put(REVISION.name, id=n, base_content_type_id=1, object_id="7", content={"title": t, "live": bool(n)})
            for n, t in enumerate(titles)
        ]
        writes[0][1].update(first)
        return World([REVISION]).play(*writes)

    rules, reference = Rules(products=ProductRules(**wagtail.SCORING)), [saves("Story")]
    assert score(saves("Stroy", "Story"), reference, rules=rules).passed
    assert not score(saves("Stroy", "Story"), reference).passed
    assert not score(saves("Story", "Stroy"), reference, rules=rules).passed
    assert not score(saves("Stroy", "Story", object_id="8"), reference, rules=rules).passed
    assert not score(
        saves("Stroy", "Story", approved_go_live_at="2030-01-01 00:00:00+00"), reference, rules=rules
    ).passed
