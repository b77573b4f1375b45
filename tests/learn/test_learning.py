"""What `cowscore learn` proposes, what it withholds, and how scores come out with what it printed."""

import json

import pytest

TICKET = "/tickets/1/"
URGENT = ("PATCH", TICKET, {"priority": 3})


def learn(site, *options):
    return json.loads(site.cowscore("learn", "--json", *options, check=True).stdout)


@pytest.fixture(scope="module")
def worked(desk):
    desk.record(("GET", TICKET), ("GET", "/tray/"), ("POST", f"{TICKET}pick/", {"note": "Mine now"}))
    desk.record(("PATCH", TICKET, {"title": "No paper at all", "note": "Retitled"}), ("DELETE", "/tickets/2/"))
    desk.record(("POST", f"{TICKET}remind/"), ("POST", f"{TICKET}draft/", {"priority": 1, "title": "Out of paper"}))
    desk.record(URGENT)
    return desk


def test_it_tells_bookkeeping_from_work(worked):
    lesson = learn(worked.site)
    assert lesson["settings"] == {
        "IGNORE": ["desk.Breadcrumb", "desk.Ticket.edition", "desk.Ticket.views", "desk.Tray"],
        "TRANSIENT": ["desk.Hit", "desk.Key.pinged"],
        "SOFT_DELETE": ["*.binned"],
    }
    assert {each["selector"]: each["objection"] for each in lesson["withheld"]} == {
        "desk.Notification": "POST /tickets/{pk}/remind/ wrote nothing else",
        "desk.TicketRevision": "a text that POST /tickets/{pk}/draft/ gave is kept nowhere else",
    }
    assert lesson["evidence"][-1]["evidence"] == (
        "1 request (DELETE /tickets/{pk}/) set it in desk.Ticket, and left the row in place."
    )


def test_what_it_prints_can_be_pasted_and_is_then_not_proposed_again(worked):
    pasted = {"COWSCORE": {"IGNORE": ["desk.Macro"]}}
    exec(worked.site.cowscore("learn", check=True).stdout, pasted)
    assert pasted["COWSCORE"]["IGNORE"][:2] == ["desk.Macro", "desk.Breadcrumb"]
    assert learn(worked.site.variant(cowscore=pasted["COWSCORE"]))["settings"] == {}


def test_a_failure_that_looks_like_bookkeeping_points_to_learn(worked):
    worked.record(("POST", f"{TICKET}remind/"), task="remind", role="reference")
    right = worked.record(("GET", "/tray/"), ("POST", f"{TICKET}remind/"), task="remind")
    assert "no mistake: desk.Hit, desk.Tray. Run `manage.py cowscore learn`" in right["score"]["feedback"]
    wrong = worked.record(("GET", "/tray/"), ("POST", "/tickets/2/remind/"), task="remind")
    assert "learn" not in wrong["score"]["feedback"]

    learned = {"IGNORE": ["desk.Tray"], "TRANSIENT": ["desk.Hit", "desk.Key.pinged"]}
    worked.site.variant(cowscore=learned).cowscore("score", right["id"], wrong["id"], "--current-settings")
    assert [worked.server.control.get(each["id"])["score"]["passed"] for each in (right, wrong)] == [True, False]
