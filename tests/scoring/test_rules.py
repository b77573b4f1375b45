"""Which values and rows count as the same."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from cowscore_django.presets import wagtail
from cowscore_django.rows.selectors import Selectors
from cowscore_django.scoring.inputs.goal import Goal
from cowscore_django.scoring.inputs.rules import ProductRules, Rules
from cowscore_django.scoring.inputs.traits import Traits
from cowscore_django.scoring.result import score
from tests.scoring.build import LATER, START, Op, World, counts, drop, put, table, verdicts

ISSUE = table(
    "app.Issue",
    title="text",
    status="text",
    number="int",
    points="decimal",
    due="date",
    done_at="datetime",
    expires_at="datetime",
    touched="datetime",
    deleted_at="datetime",
    code="text",
    external="uuid",
    watchers="array",
    data="json",
    upload="text",
    parent_id=">issue",
    assignee_id=">user",
    user_id=">user",
    created_by_id=">user",
    updated_by_id=">user",
)
LINK = table(
    "app.Link", issue_id=">issue", label_id=">label", role="text", created_by_id=">user", deleted_at="datetime"
)
TRAITS = {
    "issue": Traits(
        automatic=["touched"],
        random={"code": 12},
        clocks={"expires_at": 86400},
        files=["upload"],
        users=["assignee_id", "user_id", "created_by_id", "updated_by_id"],
    ),
    "link": Traits(users=["created_by_id"]),
}
WORLD = World(
    [
        ISSUE,
        LINK,
        table("app.Label", name="text"),
        table("app.Log", text="text"),
        table("app.Tag", key=("slug",), slug="text", name="text"),
    ],
    [put("issue", id=1, title="Repair the login form"), put("link", id=1, issue_id=1, label_id=1, created_by_id=9)],
    TRAITS,
    {"*": {"aaaaaaaa-0000-4000-8000-00000000000a": "", "bbbbbbbb-0000-4000-8000-00000000000b": ""}},
)
SOFT = Rules(soft_delete=Selectors(["*.deleted_at"]))
DAY = timedelta(days=1)
A, B = "11111111-0000-4000-8000-000000000001", "22222222-0000-4000-8000-000000000002"


def against(reference, agent, goal=None, rules=None):
    return score(WORLD.play(*agent, at=LATER, actor="2"), [WORLD.play(*reference, actor="1")], goal, rules)


def created(column, expected, actual, sent=False, method="POST", **options):
    """Both sides make an issue, as different users and a month apart."""
    sides = [
        [
            Op(
                put("issue", id=key, title="Plan", **{column: value}),
                method=method,
                body={column: str(value)} if sent else {},
            )
        ]
        for key, value in ((10, expected), (20, actual))
    ]
    return against(*sides, **options)


@pytest.mark.parametrize(
    ("column", "expected", "actual"),
    [
        ("done_at", START, LATER),
        ("due", START.date(), LATER.date()),
        ("due", START.date(), START.date()),
        ("expires_at", START + DAY, LATER + DAY),
        ("touched", START - DAY, LATER + DAY),
        ("created_by_id", 1, 2),
        ("updated_by_id", None, 2),
        ("user_id", 1, 2),
        ("code", "q8Zk1mPw0aTr", "Lm3Xv9bQe7Hs"),
        ("external", A, B),
        ("number", 51, 53),
        ("points", "1.50", "1.5"),
        ("upload", "files/plan.txt", "files/plan_Zx81Kq2.txt"),
        (
            "data",
            {"id": 10, "by": {"author": 1}, "at": START.isoformat()},
            {"at": LATER.isoformat(), "id": 20, "by": {"author": 2}},
        ),
        ("data", {"issue": 10, "url": "/issues/10/", "trace": A}, {"issue": 20, "url": "/issues/20/", "trace": B}),
    ],
)
def test_what_differs_between_right_attempts_is_equal(column, expected, actual):
    result = created(column, expected, actual)
    assert result.passed, result.feedback


@pytest.mark.parametrize(
    ("column", "expected", "actual", "sent"),
    [
        ("assignee_id", 1, 2, False),
        ("user_id", 1, 2, True),
        ("created_by_id", 1, 3, False),
        ("updated_by_id", 1, 3, False),
        ("due", START.date() + DAY, LATER.date() + DAY, False),
        ("due", START.date(), LATER.date() + DAY, False),
        ("done_at", START, LATER + timedelta(minutes=1), False),
        ("done_at", START, None, False),
        ("expires_at", START + DAY, LATER + 2 * DAY, False),
        ("code", "chosen-first", "chosen-later", True),
        ("external", A, B, True),
        ("external", *WORLD.names["*"], False),
        ("number", 51, 53, True),
        ("upload", "files/plan.txt", "files/other.txt", False),
        ("data", {"quantity": 10}, {"quantity": 20}, False),
        ("data", {"flag": True}, {"flag": 1}, False),
        ("data", {"count": 1}, {"count": "1"}, False),
        ("data", "null", None, False),
        ("data", [1, 2], [2, 1], False),
    ],
)
def test_what_merely_differs_is_wrong(column, expected, actual, sent):
    result = created(column, expected, actual, sent)
    assert (counts(result), verdicts(result), result.first_wrong) == ((1, 1, 0, 0), ["harmful"], 1)


@pytest.mark.parametrize(
    ("column", "expected", "actual"), [("external", A, B), ("number", 51, 53), ("code", "one", "two")]
)
def test_orm_code_is_taken_to_choose_its_values(column, expected, actual):
    assert not created(column, expected, actual, method="").passed


@pytest.mark.parametrize(
    ("body", "passes"),
    [({"password": "********"}, True), ({"token": "********"}, False), ({"value": "********"}, False)],
)
def test_a_token_may_differ_only_if_the_host_made_it(body, passes):
    world = World([table("app.Access", token="text")], traits={"access": Traits(secret=["token"])})
    reference, agent = (
        world.play(put("access", id=1, token=text), method="POST", body=body) for text in ("a" * 20, "b" * 20)
    )
    result = score(agent, [reference])
    assert result.passed is passes
    assert "bbb" not in f"{result.feedback} {list(result.rows())}"


def test_a_key_is_followed_without_a_constraint():
    world = World([table("shop_board", name="text"), table("shop_card", board_id="int")])
    reference, agent, wrong = (
        world.play(put("shop_board", id=own, name="Garden"), put("shop_card", id=1, board_id=used))
        for own, used in ((10, 10), (20, 20), (20, 5))
    )
    assert [score(attempt, [reference]).passed for attempt in (agent, wrong)] == [True, False]


def test_tomorrow_is_not_today_because_it_is_today_elsewhere():
    evening = START.replace(hour=3)  # still 1 March in Chicago
    reference, agent = (WORLD.play(put("issue", id=1, due=day), at=evening) for day in ("2026-03-01", "2026-03-02"))
    assert not score(agent, [reference], rules=Rules(zone=ZoneInfo("America/Chicago"))).passed


def test_a_save_that_only_renews_its_stamps_is_no_outcome():
    result = against([], [put("issue", id=1, touched=LATER, updated_by_id=2)])
    assert (result.passed, verdicts(result)) == (True, ["wasted"])


def test_free_text_earns_credit_and_fails():
    result = against(
        [put("issue", id=1, title="Mend the login form")], [put("issue", id=1, title="Mend the log-in form")]
    )
    assert not result.passed
    assert 0.9 < result.figures.content < 1


@pytest.mark.parametrize(
    ("mode", "column", "expected", "actual", "passes"),
    [
        ("text", "title", "A duplicate of WEB-3", "Already tracked elsewhere", True),
        ("text", "title", "A duplicate of WEB-3", " ", False),
        ("text", "title", "A duplicate of WEB-3", "Repair the login form", False),
        ("unordered", "watchers", "{a,b,c}", "{c,a,b}", True),
        ("unordered", "watchers", "{a,b,b}", "{a,a,b}", False),
        ("unordered", "data", {"tags": [1, [2, 3]]}, {"tags": [[3, 2], 1]}, True),
        ("unordered", "data", [1, 2], [1, 3], False),
        ("unordered", "title", "red, green", "green,red", True),
    ],
)
def test_compare(mode, column, expected, actual, passes):
    sides = [[put("issue", id=1, status="done", **{column: value})] for value in (expected, actual)]
    assert against(*sides, goal=Goal(compare={f"app.Issue.{column}": mode})).passed is passes
    assert not against(*sides).passed


@pytest.mark.parametrize(
    "options",
    [
        {"goal": Goal(ignore=("app.Log", "*.number"))},
        {"rules": Rules(ignore=Selectors(["log"]), transient=Selectors(["app.Issue.number"]))},
    ],
)
def test_the_right_edit_and_an_ignored_row_pass(options):
    sides = (
        [put("issue", id=1, status="done")],
        [Op(put("issue", id=1, status="done", number=4), put("log", id=1, text="x"))],
    )
    assert against(*sides, **options).passed
    assert counts(against(*sides)) == (1, 1, 0, 1)


def test_a_key_into_an_ignored_table_is_equal_when_both_rows_are_new():
    reference, agent = ([put("label", id=key), put("link", id=key, issue_id=1, label_id=key)] for key in (10, 20))
    assert against(reference, agent, Goal(ignore=("app.Label",))).passed
    assert not against(reference, [put("link", id=20, issue_id=1, label_id=3)], Goal(ignore=("app.Label",))).passed


def test_a_soft_delete_is_a_delete():
    hide = put("issue", id=1, deleted_at=LATER, status="gone")
    assert against([drop("issue", id=1)], [hide], rules=SOFT).passed
    assert against([], [hide, put("issue", id=1, deleted_at=None, status=None)], rules=SOFT).passed
    assert against([], [put("issue", id=5, title="Scratch"), put("issue", id=5, deleted_at=LATER)], rules=SOFT).passed
    assert next(against([], [hide], rules=SOFT).rows())["action"] == "delete"


def test_a_new_row_that_is_soft_deleted_takes_its_links_and_its_child_part_along():
    world = World([ISSUE, LINK, table("app.Bug", key=("issue_ptr_id",), issue_ptr_id=">issue")])
    made = Op(
        put("issue", id=5, title="Scratch"), put("bug", issue_ptr_id=5), put("link", id=5, issue_id=5, label_id=1)
    )
    hide, restore = put("issue", id=5, deleted_at=LATER), put("issue", id=5, deleted_at=None)
    assert counts(score(world.play(made, hide), [world.play()], rules=SOFT)) == (0, 0, 0, 0)
    assert counts(score(world.play(made, hide, restore), [world.play()], rules=SOFT)) == (0, 0, 0, 3)


def relink(old, new, soft, **values):
    removal = put("link", id=old, deleted_at=LATER) if soft else drop("link", id=old)
    return removal, put("link", id=new, issue_id=1, **{"label_id": 1, "created_by_id": 2} | values)


@pytest.mark.parametrize("soft", [True, False])
def test_a_link_removed_and_added_again_is_no_outcome(soft):
    once, again = relink(1, 2, soft), relink(2, 3, soft)
    for agent in ([Op(*once)], once, once[::-1], [Op(*once), Op(*again)]):
        assert against([], agent, rules=SOFT).passed
    assert counts(against([], relink(1, 2, soft, label_id=2), rules=SOFT)) == (0, 0, 0, 2)
    assert counts(against([], [*once, again[0]], rules=SOFT)) == (0, 0, 0, 1)
    assert counts(against([], [*once, put("link", id=2, role="owner")], rules=SOFT)) == (0, 0, 0, 1)


def test_a_link_pointed_elsewhere_equals_one_removed_and_added_there():
    moved, remade = [put("link", id=1, label_id=2)], relink(1, 2, True, label_id=2)
    assert against(moved, remade, rules=SOFT).passed
    assert against(remade, moved, rules=SOFT).passed
    assert not against(moved, relink(1, 2, True, label_id=3), rules=SOFT).passed
    assert not against(moved, remade[:1], rules=SOFT).passed


def test_a_new_link_keeps_its_credit_when_a_later_save_makes_it_again():
    first = put("link", id=5, issue_id=1, label_id=2)
    later = Op(*relink(5, 6, True, label_id=2, created_by_id=None), put("issue", id=1, status="done"))
    result = against([first, put("issue", id=1, status="done")], [first, later], rules=SOFT)
    assert (result.passed, verdicts(result)) == (True, ["helpful", "helpful"])


def test_deleting_a_row_and_making_its_double_is_an_outcome():
    assert not against([], [drop("issue", id=1), put("issue", id=2, title="Repair the login form")]).passed


def test_a_key_without_a_default_matches_only_itself():
    assert counts(against([put("tag", slug="a", name="Same")], [put("tag", slug="b", name="Same")])) == (0, 0, 1, 1)
    assert counts(against([put("tag", slug="a", name="One")], [put("tag", slug="a", name="Two")])) == (1, 1, 0, 0)


@pytest.mark.parametrize(("title", "expected"), [("Buy milk", (0, 0, 1, 1)), ("Add check", (1, 1, 0, 0))])
def test_a_shared_status_is_not_enough_to_pair(title, expected):
    sides = [[put("issue", id=key, title=text, status="todo")] for key, text in ((10, "Add checks"), (20, title))]
    assert counts(against(*sides)) == expected


def test_equal_parents_are_told_apart_by_their_children():
    def family(keys, titles):
        parents = [put("issue", id=key, title="Order") for key in sorted(keys)]
        return parents + [put("issue", id=key + 5, title=t, parent_id=key) for key, t in zip(keys, titles, strict=True)]

    reference = family((10, 11), ("Apples", "Screws"))
    assert against(reference, family((21, 20), ("Apples", "Screws"))).passed
    assert counts(against(reference, family((21, 20), ("Apples", "Screw")))) == (4, 1, 0, 0)


def test_deleting_a_right_row_is_the_mistake_and_not_making_it():
    result = against([put("issue", id=10, title="Plan")], [put("issue", id=20, title="Plan"), drop("issue", id=20)])
    assert (verdicts(result), result.first_wrong) == (["helpful", "harmful"], 2)
    assert [judgement.running for judgement in result.operations.values()] == [1, 0]


def test_a_step_left_out_is_not_the_fault_of_the_one_before():
    reference = [put("issue", id=10, title="Plan", status="draft"), put("issue", id=10, status="live")]
    result = against(reference, [put("issue", id=20, title="Plan", status="draft")])
    assert (result.passed, verdicts(result), result.first_wrong) == (False, ["helpful"], None)
    assert 'Finish app.Issue "Plan": status is "draft" and should be "live".' in result.feedback


def test_a_comparator_for_a_whole_model():
    rules = Rules(
        comparators={"app.Issue": lambda expected, actual: expected["title"].lower() == actual["title"].lower()}
    )
    reference = [put("issue", id=10, title="Plan", status="a")]
    assert against(reference, [put("issue", id=20, title="PLAN", status="b")], rules=rules).passed
    assert not against(reference, [put("issue", id=20, title="Other", status="a")], rules=rules).passed
    assert verdicts(against([put("issue", id=1, title="a")], [put("issue", id=1, title="b")], rules=rules)) == [
        "harmful"
    ]
    with pytest.raises(ValueError, match="from 0 to 1"):
        against(reference, reference, rules=Rules(comparators={"app.Issue": lambda expected, actual: 7}))


PAGES = World(
    [
        table("cms.Page", title="text", path="text", translation_key="uuid", latest_revision_id=">revision"),
        table("cms.Post", key=("page_ptr_id",), page_ptr_id=">page", body="json"),
        table("cms.Revision", content_type_id=">contenttype", object_id="text", content="json"),
    ],
    traits={
        "page": Traits(paths={"path": 4}, random={"translation_key": 36}),
        "revision": Traits(generic={"object_id": "content_type_id"}, content_types={"7": ["post", "page_ptr_id"]}),
    },
)


def publish(key, path, uuid, at, heading="News", owner=None):
    body = [{"type": "heading", "value": heading, "id": uuid.replace("4000", "4111")}]
    content = {"pk": key, "path": path, "translation_key": uuid, "latest_revision": key + 100, "saved": at.isoformat()}
    return PAGES.play(
        Op(
            put("page", id=key, title="Spring", path=path, translation_key=uuid),
            put("post", page_ptr_id=key, body=body),
        ),
        Op(
            put("revision", id=key + 100, content_type_id=7, object_id=owner or key, content=content | {"body": body}),
            put("page", id=key, latest_revision_id=key + 100),
        ),
        at=at,
    )


WAGTAIL = Rules(products=ProductRules(**wagtail.SCORING))


def test_inheritance_trees_generic_keys_cycles_and_copies_in_documents():
    reference = [publish(4, "00010001", A, START)]
    assert not score(publish(9, "00010005", B, LATER), reference).passed  # a block's id is Wagtail's own rule
    assert score(publish(9, "00010005", B, LATER), reference, rules=WAGTAIL).passed
    assert score(publish(9, "00020001", B, LATER), reference, rules=WAGTAIL).first_wrong == 1
    assert score(publish(9, "00010001", B, LATER, owner=4), reference, rules=WAGTAIL).first_wrong == 2
    wrong = score(publish(9, "00010001", B, LATER, heading="Views"), reference, rules=WAGTAIL)
    assert 'content.body.0.value is "Views" and should be "News"' in wrong.feedback


@pytest.mark.parametrize(
    ("start", "end", "body", "passes"),
    [(5, 6, {"quantity": 1}, True), (5, 7, {"quantity": 1}, False), (2, 4, None, False), (5, 6, {"stock": 6}, False)],
)
def test_a_counter_that_production_has_moved_compares_by_its_step(start, end, body, passes):
    def attempt(start, end, body):
        world = World([table("app.Item", stock="int")], [put("item", id=1, stock=start)])
        return world.play(put("item", id=1, stock=end), method="POST", path="/", body=body)

    assert score(attempt(start, end, body), [attempt(2, 3, {"quantity": 1})]).passed is passes


def test_an_audit_field_that_the_request_sets_is_a_choice():
    def attempt(actor):
        world = World([ISSUE], [put("issue", id=1, created_by_id=9)], TRAITS)
        write = put("issue", id=1, created_by_id=actor)
        return world.play(write, method="PATCH", path="/", body={"created_by": actor}, actor=str(actor))

    assert not score(attempt(2), [attempt(1)]).passed
