"""With RERUN, a promotion is what the app would do now, and what the reviewer approved."""

import json
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.promotion.depot_site import kinds
from tests.promotion.venue_site import Venue

LOGIN = "login", "ada", {"password": "correct horse battery"}


def test_a_sale_takes_the_next_number_and_keeps_its_key(venue):
    session = venue.server.control.open()
    sold = venue.do("sell", "opera", session=session)
    venue.do("pay", sold["code"], session=session)
    venue.do("remark", "x", {"text": "Sold ticket T-1 to Ann"}, session=session)
    venue.server.control.finish(session)
    venue.do("sell", "opera", {"holder": "Bob"})

    promotion = venue.promote(session)
    assert (promotion["method"], promotion["conflicts"], promotion["status"]) == ("rerun", [], "promoted")
    assert [(each["field"], each["was"], each["now"]) for each in promotion["recomputed"]] == [
        ("left", 9, 8),
        ("number", 1, 2),
    ]
    [warning] = promotion["warnings"]
    assert 'Operation 3 quotes "Sold ticket T-1 to Ann"' in warning
    assert venue.database.query("SELECT number, paid FROM venue_ticket WHERE id = %s", [sold["id"]]) == [(2, True)]
    assert venue.contents()["letters"] == [("Ticket 1 for opera",), ("Ticket 2 for opera",)]
    [mail] = venue.server.control.get(session)["operations"][0]["effects"]
    assert (mail["state"], mail["detail"]["approved"]["detail"]["subject"]) == ("released", "Ticket 1 for opera")
    assert venue.sealed(session) == []


def test_made_up_values_carry_over_to_a_later_step(venue):
    session = venue.server.control.open()
    venue.do("pay", venue.do("sell", "opera", session=session)["code"], session=session)
    venue.server.control.finish(session)
    assert venue.promote(session, operations=[1])["remaining"] == [2]
    assert venue.promote(session)["conflicts"] == []
    assert venue.contents()["tickets"] == [("opera", 1, "Ann", 20, True)]


def test_sequence_keys_land_on_the_same_rows_in_another_process(venue):
    session = venue.server.control.open()
    values = {"text": "\n".join("abcdefgh"), "after_a_rollback": True}
    keys = venue.do("remark", "x", values, session=session)
    venue.server.control.finish(session)
    venue.do("remark", "x", {"text": "production's"})
    done = venue.site.cowscore("promote", session, "--json")
    assert json.loads(done.stdout)["method"] == "rerun", done.stdout
    assert dict(venue.database.query("SELECT text, id FROM venue_remark WHERE length(text) = 1")) == keys


def test_the_app_refuses_in_its_own_words(venue, unchanged):
    session = venue.finished(("sell", "gig"), ("sell", "gig"))
    venue.do("sell", "gig")
    with unchanged(venue.database):
        [conflict] = venue.promote(session)["conflicts"]
    assert (conflict["kind"], conflict["operations"]) == ("host", [2])
    assert "400: Sold out." in conflict["detail"]


def test_trees(venue):
    assert venue.race(("genre", "jazz"), ("genre", "folk"))["recomputed"][0]["field"] == "tree_id"
    assert venue.race(("genre", "bop", {"under": "jazz"}), ("genre", "swing", {"under": "jazz"}))["conflicts"] == []
    assert venue.contents()["genres"] == [
        ("bop", 2, 4, 5, 1),
        ("folk", 1, 1, 2, 0),
        ("jazz", 2, 1, 6, 0),
        ("swing", 2, 2, 3, 1),
    ]
    assert kinds(venue.race(("genre", "jazz", {"under": "folk"}), ("genre", "folk", {"under": "jazz"}))) == ["host"]


def test_another_outcome_needs_a_second_yes_for_exactly_that_outcome(venue, unchanged):
    session = venue.finished(("sell", "opera"))
    venue.do("edit", "opera", {"price": 25})
    with unchanged(venue.database):
        first = venue.promote(session, dry_run=True)
    [conflict] = first["conflicts"]
    assert [conflict[name] for name in ("kind", "column", "agent", "production")] == ["differs", "price", 20, 25]

    venue.do("edit", "opera", {"price": 1998})
    second = venue.promote(session, accept=first["digest"])
    assert kinds(second) == ["differs"]
    assert second["digest"] != first["digest"]

    venue.do("sell", "opera", {"holder": "Bob"})  # neither the number nor the stock is part of the digest
    refusal = venue.site.cowscore("promote", session)
    assert refusal.returncode == 1
    assert f"--accept {second['digest']}" in refusal.stdout
    assert venue.site.cowscore("promote", session, "--accept", second["digest"]).returncode == 0
    assert ("opera", 2, "Ann", 1998, False) in venue.contents()["tickets"]
    query = "SELECT comment FROM cowscore_auditentry WHERE session_id = %s AND event = 'promoted'"
    assert second["digest"] in venue.database.query(query, [session])[0][0]


def test_the_digest_of_a_new_row_leaves_out_its_noise(venue):
    session = venue.finished(("cancel", "opera"))
    venue.do("sell", "opera")
    refusal = venue.promote(session)
    assert "would now delete venue.Ticket" in refusal["conflicts"][0]["detail"]
    assert venue.promote(session, accept=refusal["digest"])["status"] == "promoted"


def test_all_of_a_mail_is_compared_but_not_its_time_or_signature(venue):
    same, dearer = venue.finished(("invoice", "gig")), venue.finished(("invoice", "opera"))
    venue.do("edit", "opera", {"price": 1998})
    time.sleep(1)  # for another signature
    [conflict] = venue.promote(dearer)["conflicts"]
    assert conflict["detail"].endswith("would now differ in: attachments.")
    assert venue.promote(same)["conflicts"] == []
    venue.do("invoice", "gig")  # the marker in the cache says that it has gone out
    assert venue.contents()["letters"] == [("Invoice",)]


def test_a_second_yes_does_not_cover_an_edit_made_after_the_preview(venue):
    session = venue.finished(("advertise", "opera"))
    venue.do("edit", "opera", {"price": 25})
    digest = venue.promote(session, dry_run=True)["digest"]
    venue.do("edit", "opera", {"door_code": "a person's"})
    assert kinds(venue.promote(session, accept=digest)) == ["changed"]


def test_a_write_that_sets_a_cookie_is_no_login(venue):
    session = venue.finished(("feature", "opera"), ("like", "gig"), ("like", "opera"))
    ranks = []
    for operations in ([2], [1], None):
        assert venue.promote(session, operations=operations)["conflicts"] == []
        ranks += venue.database.query("SELECT rank FROM venue_show WHERE name = 'opera'")[0]
    assert ranks == [0, 1, 1]


def test_a_counter_that_is_not_recomputed_is_another_outcome(venue):
    session = venue.finished(("like", "opera"))
    venue.do("like", "opera")
    refusal = venue.promote(session)
    assert kinds(refusal) == ["differs"]
    venue.promote(session, accept=refusal["digest"])
    assert venue.database.query("SELECT likes FROM venue_show WHERE name = 'opera'") == [(2,)]


@pytest.mark.parametrize(
    ("ours", "theirs", "three"),
    [
        (("edit", "opera", {"price": 25}), {"price": 30}, ["price", 20, 25, 30]),
        (("edit", "opera", {"price": 20, "likes": 1}), {"price": 30}, ["price", 20, 20, 30]),
        (("edit", "opera", {"left": 50}), {"left": 5}, ["left", 10, 50, 5]),
        (("cancel", "opera"), {"price": 30}, ["price", 20, "(deleted)", 30]),
        (("edit", "opera", {"cast": ["Bob"]}), {"cast": ["Cy"]}, ["cast", [], ["Bob"], ["Cy"]]),
    ],
)
def test_a_persons_edit_is_never_overwritten(venue, ours, theirs, three):
    session = venue.finished(ours)
    venue.do("edit", "opera", theirs)
    refusal = venue.promote(session)
    [conflict] = refusal["conflicts"]
    assert [conflict[name] for name in ("kind", "column", "before", "agent", "production")] == ["changed", *three]
    assert kinds(venue.promote(session, accept=refusal["digest"])) == ["changed"]


@pytest.mark.parametrize(
    ("ours", "theirs", "result", "warned"),
    [
        ({"price": 25}, {"door_code": "9999"}, (25, 10, 0, 0, "9999"), False),
        ({"price": 25, "cast": ["Bob"]}, {"price": 25, "cast": ["Bob"]}, (25, 10, 0, 0, "1234"), False),
        ({"rank": 1}, {"rank": 2}, (20, 10, 0, 1, "1234"), True),
    ],
)
def test_edits_that_go_together(venue, ours, theirs, result, warned):
    promotion = venue.race(("edit", "opera", ours), ("edit", "opera", theirs))
    assert (promotion["conflicts"], bool(promotion["warnings"])) == ([], warned)
    assert ("opera", *result) in venue.contents()["shows"]


def test_a_login_and_its_token_are_made_afresh(venue):
    session = venue.server.control.open()
    venue.do(*LOGIN, session=session)
    token = venue.do("draft", "hello", session=session)["token"]
    venue.do("remark", "x", {"text": "not chosen"}, session=session)
    venue.do("publish", "x", {"token": token}, session=session)
    venue.server.control.finish(session)
    sealed = b"".join(venue.sealed(session))
    assert sealed
    assert not any(secret.encode() in sealed for secret in (LOGIN[2]["password"], token, "publish"))
    venue.client.cookies.clear()

    promotion = venue.promote(session, operations=[4])
    assert (promotion["method"], promotion["conflicts"], promotion["remaining"]) == ("rerun", [], [3])
    assert venue.contents()["remarks"] == [("ada: hello",)]


def test_an_expired_login_that_answers_like_success_falls_back_to_rows(venue):
    venue.do(*LOGIN)
    session = venue.finished(("publish", "hello"))
    venue.database.query("DELETE FROM django_session")
    promotion = venue.promote(session)
    assert promotion["method"] == "rows"
    assert "credentials that operation 1 sent are no longer valid" in promotion["warnings"][0]
    assert venue.contents()["remarks"] == [("ada: hello",)]


def test_seals_survive_a_new_secret_key_and_go_when_they_are_not_needed(venue):
    session, discarded, idle = (venue.finished((action, "opera")) for action in ("like", "like", "memory"))
    assert venue.sealed(idle) == []
    assert venue.sealed(discarded)
    venue.site.cowscore("discard", discarded, check=True)
    assert venue.sealed(discarded) == []

    rotated = venue.site.variant(env={"VENUE_SECRET_KEY": "new"})

    def preview():
        return json.loads(rotated.cowscore("promote", session, "--dry-run", "--json").stdout)

    assert "SECRET_KEY_FALLBACKS" in preview()["warnings"][0]
    rotated.variant(env={"VENUE_OLD_KEYS": "venue"}).cowscore("prune", check=True)
    assert preview()["method"] == "rerun"


def test_kill_9_in_the_middle_loses_nothing(venue, unchanged):
    session = venue.finished(("sell", "opera"), ("crash_on_rerun", "last"))
    with unchanged(venue.database):
        assert venue.site.variant(env={"VENUE_CRASH": "1"}).cowscore("promote", session).returncode == -9
    assert venue.promote(session)["status"] == "promoted"
    assert venue.contents()["letters"] == [("Ticket 1 for opera",)]


def test_a_double_click_promotes_once(venue):
    session = venue.finished(("sell", "opera"))
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(venue.promote, [session, session]))
    assert sorted(each.get("error", "") for each in results) == ["", "not_open"]
    assert len(venue.contents()["letters"]) == len(venue.contents()["tickets"]) == 1


@pytest.mark.parametrize("lock", ["row", "advisory", "cache.add", "cache.lock", "redis", "counter"])
def test_no_number_is_given_twice_under_any_of_the_hosts_locks(venue, lock):
    """A person buys a ticket in each run of the requests, after its host has unlocked and before it has committed."""
    step = "issue", "opera", {"lock": lock}
    session = venue.finished(step, ("remark", "x", {"text": lock, "pause": 0.12}))
    with ThreadPoolExecutor(5) as pool:
        promoting, people = pool.submit(venue.promote, session), []
        while not promoting.done() and len(people) < 4:  # one run finds noise, two measure it, and the last commits
            if venue.do("memory", "x")["remembered"].count(lock) > len(people) + 1:
                people.append(pool.submit(venue.do, *step))
        assert promoting.result()["status"] == "promoted"
    assert sorted(number % 100 for _, number, *_ in venue.contents()["tickets"]) == [1, 2, 3, 4, 5]


def test_copying_rows_counts_a_counter_in_the_cache_up(venue):
    step = "issue", "opera", {"lock": "counter"}
    session = venue.finished(step)
    venue.do(*step)
    assert venue.promote(session, rows=True)["method"] == "rows"
    assert venue.do("memory", "x")["counter"] == 102


def test_production_keeps_its_right_of_way(venue):
    session = venue.finished(("like", "opera"), ("remark", "x", {"text": "slow", "pause": 1.2}))
    with ThreadPoolExecutor(1) as pool:
        promoting = pool.submit(venue.promote, session)
        while venue.database.query("SELECT 1 FROM venue_show WHERE name = 'opera' FOR UPDATE SKIP LOCKED"):
            time.sleep(0.01)
        venue.do("edit", "opera", {"price": 30})
        assert venue.contents()["remarks"] == []  # production did not wait for the commit
        assert promoting.result()["status"] == "promoted"
    assert ("opera", 30, 10, 1, 0, "1234") in venue.contents()["shows"]


def test_with_a_session_server_nothing_stays_in_productions_memory(venue, launch, unchanged):
    sessions = launch.server(venue.site, asgi=True, env={"COWSCORE_SESSIONS_ONLY": "1"})
    production = launch.server(venue.site, cowscore={"SESSION_SERVER": sessions.url})
    client, session = production.client(user=None), production.control.open()
    for step in (("sell", "opera"), ("remark", "x", {"text": "secret plan"})):
        venue.do(*step, session=session, client=client)
    production.control.finish(session)
    with unchanged(venue.database):
        assert venue.promote(session, client, dry_run=True)["method"] == "rerun"
    assert venue.do("memory", "x", client=client) == {"remembered": [], "cached": None, "counter": None}

    venue.do("edit", "opera", {"price": 25})
    refusal = venue.promote(session, client)
    assert venue.promote(session, client, accept=refusal["digest"])["status"] == "promoted"
    assert venue.contents()["letters"] == [("Ticket 1 for opera",)]

    unsigned = sessions.client(user=None).post("/_cowscore/call", headers={"X-Cowscore-Forwarded": "x"})
    assert unsigned.status_code == 503
    later = venue.finished(("like", "opera"))
    sessions.stop()
    assert venue.promote(later, client)["error"] == "disabled"


def any_step(chance):
    show, genres = chance.choice(["opera", "opera", "gig", "play"]), ["jazz", "folk", "rock"]
    return chance.choice(
        [
            ("sell", show, {"holder": chance.choice(["Ann", "Bob"])}),
            ("sell", "gig", {}),
            ("edit", show, {"price": chance.choice([5, 20, 25])}),
            ("edit", show, {"door_code": chance.choice(["1", "2"]), "rank": chance.randint(1, 2)}),
            ("edit", show, {"cast": chance.sample(["Ann", "Bob", "Cy"], chance.randint(0, 2))}),
            ("like", show, {}),
            ("stage", "play", {}),
            ("cancel", chance.choice(["gig", "play"]), {}),
            ("remark", "x", {"text": chance.choice(["a", "b\nc"])}),
            ("genre", chance.choice(genres), {}),
            ("genre", chance.choice(genres), {"under": chance.choice(genres)}),
        ]
    )


def test_a_promotion_equals_its_requests_made_for_real_on_a_twin_or_writes_nothing(venue, launch):
    twin, results = Venue(launch), []
    for seed in range(int(os.environ.get("PROMOTION_SEEDS", 4))):
        chance, sessions = random.Random(seed), {venue.server.control.open(): [] for _ in range(3)}
        venue.reset()
        twin.reset()
        while sessions:
            session, step, turn = chance.choice(list(sessions)), any_step(chance), chance.random()
            if turn < 0.35:
                assert venue.send(*step).status_code == twin.send(*step).status_code
            elif turn < 0.85 or not sessions[session]:
                response = venue.client.post(
                    f"/{step[0]}/{step[1]}/", json=step[2], headers={"X-Agent-Session-Id": session}
                )
                if response.status_code == 409:  # production has made the session impossible
                    del sessions[session]
                elif response.is_success:
                    sessions[session].append(step)
            else:
                venue.server.control.finish(session)
                before, steps = venue.contents(), sessions.pop(session)
                promotion = venue.promote(session)
                if set(kinds(promotion)) == {"differs"} and chance.random() < 0.5:
                    assert venue.contents() == before
                    promotion = venue.promote(session, accept=promotion["digest"])
                    assert promotion["conflicts"] == []
                    results.append("accepted")
                else:
                    results.append("refused" if promotion["conflicts"] else "promoted")
                assert promotion["method"] == "rerun"
                for step in [] if promotion["conflicts"] else steps:
                    twin.send(*step)
            assert venue.contents() == twin.contents(), (seed, results)
    print({result: results.count(result) for result in set(results)})
    assert {"promoted", "refused"} <= set(results)
