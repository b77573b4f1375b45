"""Verdicts against a reference while production moves: by re-runs, and by the named rules alone."""

import json
from itertools import count

import pytest

from tests.promotion.venue_site import Venue

LOGIN = {"password": "correct horse battery"}
SLUGS = [f"task-{number}" for number in range(90)]


@pytest.fixture(scope="module")
def shared(module_launch, tmp_path_factory):
    venue = Venue(module_launch)
    tasks = tmp_path_factory.mktemp("evidence") / "tasks.json"
    tasks.write_text(json.dumps({"tasks": [{"slug": slug, "prompt": "Do it."} for slug in SLUGS]}))
    venue.site.cowscore("load", tasks, check=True)
    strict = {"RERUN": False, "RULES_OFF": ["line-endings"]}
    venue.servers = {"rerun": venue.server, "rules": module_launch.server(venue.site, cowscore={"RERUN": False})}
    venue.servers["strict"], venue.numbers = module_launch.server(venue.site, cowscore=strict), count()
    return venue


class Story:
    """A reference, then production, then an attempt. A step that names the key None gets the last new row's."""

    def __init__(self, venue, mode):
        venue.reset()
        self.venue, self.server, self.task = venue, venue.servers[mode], SLUGS[next(venue.numbers)]

    def play(self, steps, role="agent", meanwhile=()):
        session, client, key = self.server.control.open(task=self.task, role=role), self.server.client(user=None), None
        for action, name, *values in steps:
            key = (self.venue.do(action, name or key, *values, session=session, client=client) or {}).get("id", key)
        for step in meanwhile:
            self.venue.do(*step)
        return self.server.control.score(session)

    def __call__(self, reference, attempt, between=(), meanwhile=()):
        self.play(reference, "reference")
        for step in between:
            self.venue.do(*step)
        return self.play(attempt, meanwhile=meanwhile)


def rules(document):
    assert document["score"]["passed"], document["score"]["feedback"]
    return {(each["field"], each["rule"]) for each in document["score"]["excused"]}


def price(show, value):
    return "edit", show, {"price": value}


OPAQUE = {"derived": "opaquely"}
BOOK = [("book", "charge", OPAQUE), ("confirm", None)]


def test_what_follows_a_key_or_the_clock_passes_without_a_rerun(shared):
    found = rules(Story(shared, "rules")([("book", "charge")], [("book", "charge")]))
    assert found == {("invoice", "from-key"), ("folder", "from-key"), ("due", "same-offset"), ("iban", "encrypted")}


def test_what_no_rule_can_tell_passes_on_evidence_only(shared):
    assert not Story(shared, "rules")(BOOK, BOOK)["score"]["passed"]
    document = Story(shared, "rerun")(BOOK, BOOK)
    assert {("folder", "rerun"), ("job", "noise")} <= rules(document)

    shared.do(*price("opera", 1))
    shared.site.cowscore("score", document["id"], check=True)
    assert shared.server.control.get(document["id"])["score"] == document["score"]


@pytest.mark.parametrize("mode", ["rerun", "rules"])
@pytest.mark.parametrize(
    ("reference", "between", "attempt", "first_wrong"),
    [
        (BOOK, [], [("book", "refund", OPAQUE), ("confirm", None)], 1),
        ([("book", "x")], [], [("book", "x", {"days": 7})], 1),
        ([("book", "x")], [], [("book", "x", {"iban": "FR14"})], 1),
        ([price("opera", 25)], [price("opera", 30)], [price("opera", 35)], 1),
        ([("remind", "ann")], [], [("remind", "bob")], 1),
        ([("remind", "ann")], [], [("remind", "ann", {"about": "gig"})], 1),
        ([("remind", "ann")], [], [("remind", "ann"), ("remind", "ann")], 2),
        ([("remind", "ann"), price("gig", 6)], [], [price("gig", 6)], None),
        ([("adjust", "gig", {"by": by}) for by in (3, 4)], [], [("adjust", "gig", {"by": by}) for by in (2, 4)], 1),
        ([("extra", "gig", {"a": 1, "b": 1})], [], [("extra", "gig", {"a": 2}), ("extra", "gig", {"b": 1})], 1),
    ],
)
def test_wrong_attempts_fail_at_the_first_mistake(shared, mode, reference, between, attempt, first_wrong):
    score = Story(shared, mode)(reference, attempt, between)["score"]
    assert (score["passed"], score["first_wrong"]) == (False, first_wrong), score["feedback"]


@pytest.mark.parametrize("mode", ["rerun", "rules"])
def test_production_is_neither_credit_nor_fault(shared, mode):
    both = [price("opera", 7), price("gig", 7)]
    assert rules(Story(shared, mode)(both, both[:1], between=both[1:])) & {("", "already-done"), ("", "rerun")}
    assert not Story(shared, mode)(both, both[:1], between=[price("gig", 8)])["score"]["passed"]
    sibling = [("extra", "gig", {"size": "L"})]
    assert Story(shared, mode)([("extra", "gig", {"a": 1})], [("extra", "gig", {"a": 1})], sibling)["score"]["passed"]

    idle = Story(shared, mode)(both, [], meanwhile=both)
    assert (idle["status"], idle["score"]) == ("conflicted", None)
    assert "done outside this session" in idle["reason"]
    # Production makes the agent's mistake too, so that a re-run no longer shows it.
    assert not Story(shared, mode)(both[:1], both, meanwhile=both[1:])["score"]["passed"]


def test_a_reference_follows_the_data_of_today(shared):
    halve, dearer = [("discount", "opera")], [price("opera", 30)]
    assert ("price", "rerun") in rules(Story(shared, "rerun")(halve, [price("opera", 15)], dearer))
    assert not Story(shared, "rerun")(halve, [price("opera", 10)], dearer)["score"]["passed"]


def test_a_whole_form_is_not_held_to_the_values_that_it_left_alone(shared):
    def form(**values):
        return "edit", "gig", {"price": 6, "likes": 0, "left": 2, "extras": {"a": 1}, "cast": [], **values}

    between = [("edit", "gig", {"likes": 9, "extras": {"b": 1}, "cast": ["Cy"]})]
    fresh = {"likes": 9, "extras": {"a": 1, "b": 1}, "cast": ["Cy"]}
    assert Story(shared, "rerun")([form()], [form(**fresh)], between)["score"]["passed"]
    for stale in ({"likes": 0}, {"extras": {"a": 1}}, {"cast": []}):
        assert not Story(shared, "rerun")([form()], [form(**fresh | stale)], between)["score"]["passed"], stale


def test_a_reference_is_run_as_the_attempts_user(shared):
    reference, attempt = ([("login", user, LOGIN), *BOOK] for user in ("ada", "bea"))
    assert ("guest", "rerun") in rules(Story(shared, "rerun")(reference, attempt))


def test_a_reference_whose_login_has_expired_gets_another(shared):
    story, client = Story(shared, "rerun"), shared.server.client(user=None)
    for role in ("reference", "agent"):
        shared.database.query("DELETE FROM django_session")
        shared.do("login", "ada", LOGIN, client=client)
        session = shared.server.control.open(task=story.task, role=role)
        shared.do("book", "charge", OPAQUE, session=session, client=client)
        document = shared.server.control.score(session)
    assert ("job", "noise") in rules(document)


def test_a_form_that_saves_text_again_changes_nothing_unless_the_rule_is_off(shared):
    def play(mode):
        story = Story(shared, mode)
        shared.do("edit", "gig", {"blurb": "one\ntwo"})
        return story([price("gig", 6)], [("edit", "gig", {"price": 6, "blurb": "one\r\ntwo"})])

    assert ("blurb", "line-endings") in rules(play("rules"))
    assert not play("strict")["score"]["passed"]
    assert ("blurb", "empty-text") in rules(
        Story(shared, "rules")([price("gig", 6)], [("edit", "gig", {"price": 6, "blurb": ""})])
    )
