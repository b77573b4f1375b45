"""A step that the task cannot be done without is no waste, and a mistake does not pass for one."""

import pytest

from cowscore_django.scoring.result import score
from tests.scoring.build import Op, World, drop, kinds, put, table, verdicts

WORLD = World(
    [table("shop.Line", product="text"), table("shop.Order", product="text", state="text")],
    [put("order", id=1, product="Cup", state="draft")],
)


def post(path, *writes, **request):
    return Op(*writes, method="POST", path=path, route=path, **request)


ORDER = put("order", id=2, product="Tea")
BUY = post("/checkout/", ORDER, body={"quote": "q-12345678"})
BASKET = [post("/basket/", put("line", id=1, product="Tea")), post("/checkout/", drop("line", id=1), ORDER)]
ROUTES = {
    "basket": BASKET,
    "token": [post("/api/token/", body={"password": "********"}, response={"access": "********"}), BUY],
    "wizard": [post("/checkout/", body={"street": "Main"}, status=302, sets_cookie=True), BUY],
    "confirm": [post("/checkout/", body={"product": "Tea"}, html=True), BUY],
    "quote": [post("/quotes/", body={"product": "Tea"}, response={"code": "q-12345678"}), BUY],
}


@pytest.mark.parametrize("steps", ROUTES.values(), ids=ROUTES)
def test_the_journal_shows_it_though_the_reference_went_another_way(steps):
    direct = WORLD.play(post("/a/", put("order", id=2)), post("/b/", ORDER))
    result = score(WORLD.play(*steps), [direct])
    assert (result.passed, result.efficiency, kinds(result, 1)) == (True, 1, [])


def test_a_copy_of_the_reference_has_no_findings():
    look = Op(method="GET", path="/orders/", response=[])
    submit, approve = (post(f"/{state}/", put("order", id=1, state=state), body={"note": "ok"}) for state in "ab")
    steps = [look, look, post("/lock/", body={"for": "me"}), submit, approve, post("/mail/", effects=["email"])]
    result = score(WORLD.play(*steps), [WORLD.play(*steps)])
    assert (result.efficiency, [j.findings for j in result.operations.values()]) == (1, [[]] * 6)
    assert verdicts(result) == ["read"] * 3 + ["helpful"] * 3

    twice = score(WORLD.play(steps[2], *steps), [WORLD.play(*steps)])
    assert verdicts(twice).count("wasted") == 1


def test_a_line_that_was_taken_out_again_is_waste():
    mistake = [post("/basket/", put("line", id=7, product="Gin")), post("/remove/", drop("line", id=7))]
    result = score(WORLD.play(*mistake, *BASKET), [WORLD.play(*BASKET)])
    assert verdicts(result) == ["wasted", "wasted", "helpful", "helpful"]


def test_a_form_that_was_only_corrected_is_waste():
    result = score(WORLD.play(post("/checkout/", body={"quote": ""}, html=True), BUY), [WORLD.play(BUY)])
    assert verdicts(result) == ["wasted", "helpful"]


def test_a_page_that_was_never_confirmed_is_where_it_went_wrong():
    result = score(WORLD.play(ROUTES["confirm"][0]), [WORLD.play(*ROUTES["confirm"])])
    assert (result.first_wrong, kinds(result, 1)) == (1, ["no_change"])
