"""Expectations give the same kinds of scores as a reference. Their lookups come answered."""

from dataclasses import replace

import pytest

from cowscore_django.scoring.inputs.goal import Allowance, Answer, Check, Expectation, Goal, RowKey, Subject
from cowscore_django.scoring.inputs.traits import Traits
from cowscore_django.scoring.matching.quotas import share
from cowscore_django.scoring.result import score
from tests.scoring.build import Op, World, counts, drop, kinds, put, table, verdicts

WORLD = World(
    [
        table("app.Issue", state="text", title="text", note="text", cycle_id=">cycle", closed_by_id=">user"),
        table("app.Comment", issue_id=">issue", body="text"),
        table("app.Cycle", name="text"),
        table("app.Link", issue_id=">issue", label_id=">label"),
    ],
    [
        *(put("issue", id=key, state="open", cycle_id=1) for key in (1, 2, 3)),
        put("cycle", id=1, name="Spring"),
        put("comment", id=1, issue_id=1),
        put("comment", id=2, issue_id=2),
        put("link", id=1, issue_id=1, label_id=1),
    ],
    {"issue": Traits(noun="issue", users=["closed_by_id"]), "comment": Traits(noun="comment")},
)


def key(name, number):
    return RowKey(name, {"id": str(number)})


def close(*done, before=(), among=(1, 2), **options):
    subjects = tuple(
        Subject((key("issue", n),), f"WEB-{n}", (Check("state", n in done, "done", "?", ("state",), (), n in before),))
        for n in among
    )
    return Expectation("close", "update", "issue", "app.Issue", subjects, **options)


def comment(results, name="say", minimum=1, maximum=1, **options):
    """`results` has, for each new comment, whether it is on the right issue and whether it says the right thing."""
    subjects = tuple(
        Subject(
            (key("comment", n),), "", (Check("issue", a, columns=("issue_id",)), Check("body", b, columns=("body",)))
        )
        for n, (a, b) in results.items()
    )
    wanted = {"body__icontains": "stale"}
    return Expectation(name, "insert", "comment", "app.Comment", subjects, wanted, (), minimum, maximum, **options)


def delete(name, number):
    return Expectation("drop", "delete", name, name, (Subject((key(name, number),)),))


def done(number, **more):
    return put("issue", id=number, state="done", **more)


def say(number):
    return put("comment", id=number, issue_id=1, body=f"Stale {number}")


def check(operations, *expectations, references=(), **goal):
    recorded = [WORLD.play(*reference) for reference in references]
    return score(WORLD.play(*operations, actor="5"), recorded, Goal(expectations, **goal))


def test_each_step_raises_the_running_score():
    result = check([done(1), done(2), say(10)], close(1, 2), comment({10: (True, True)}))
    assert (result.passed, result.efficiency, verdicts(result)) == (True, 1, ["helpful"] * 3)
    assert [j.running for j in result.operations.values()] == pytest.approx([2 / 3, 5 / 6, 1])
    assert [entry["met"] for entry in result.expectations] == [True, True]


def test_what_is_left_undone_is_missing():
    result = check([done(1)], close(1), comment({}))
    assert counts(result) == (1, 0, 2, 0)
    assert 'Missing: change issue "WEB-2": set state = "done".' in result.feedback
    assert 'Missing: create comment with body__icontains = "stale".' in result.feedback


def test_a_row_that_was_right_already_counts_until_it_is_broken():
    assert check([done(1)], close(1, 2, before=[2])).passed
    broken = check([done(1), put("issue", id=2, state="lost")], close(1, before=[2]))
    assert (verdicts(broken), counts(broken)) == (["helpful", "harmful"], (2, 1, 0, 0))


def test_any_other_change_is_wrong_or_extra():
    operations = [done(1, closed_by_id=5), done(2), put("issue", id=2, note="by the way"), done(3)]
    result = check(operations, close(1, 2))
    assert (verdicts(result), counts(result)) == (["helpful", "helpful", "harmful", "harmful"], (2, 1, 0, 1))
    assert 'note is "by the way" and should have stayed empty' in result.feedback
    allow = (Allowance("update", ("issue",), (key("issue", 3),), ("state",)),)
    assert check(operations, close(1, 2, may_change=("note",)), allow=allow).passed
    assert not check([*operations, done(3, title="x")], close(1, 2, may_change=("note",)), allow=allow).passed


@pytest.mark.parametrize(
    ("made", "expected"), [(0, (0, 0, 1, 0)), (1, (1, 0, 0, 0)), (3, (3, 0, 0, 0)), (4, (3, 0, 0, 1))]
)
@pytest.mark.parametrize("allow", [(), (Allowance("insert", ("comment",)),)])
def test_count(made, expected, allow):
    numbers = range(10, 10 + made)
    result = check(map(say, numbers), comment(dict.fromkeys(numbers, (True, True)), maximum=3), allow=allow)
    assert (counts(result), result.passed, result.first_wrong) == (expected, made in (1, 3), 4 if made == 4 else None)


def test_count_among_rows_that_exist():
    assert check([done(2)], close(2, minimum=1, maximum=1)).passed
    assert counts(check([done(2), done(1)], close(1, 2, minimum=1, maximum=1))) == (1, 0, 0, 1)


def test_a_new_row_that_nearly_fits_is_wrong_and_one_that_does_not_is_extra():
    assert counts(check([say(10)], comment({10: (True, False)}))) == (1, 1, 0, 0)
    subject = Subject(
        (key("comment", 10),), checks=(Check("issue", True), Check("body__icontains", False, "old", "Stale"))
    )
    near = check([say(10)], Expectation("say", "insert", "comment", "app.Comment", (subject,), minimum=1))
    assert 'body is "Stale", which fails icontains "old"' in near.feedback
    assert counts(check([say(10)], comment({10: (False, False)}))) == (0, 0, 1, 1)


def test_an_allowed_row_costs_nothing():
    fits = {10: (True, True), 11: (False, False)}
    result = check([say(10), say(11)], comment(fits), allow=(Allowance("insert", ("comment",)),))
    assert (result.passed, result.efficiency, result.operations[2].cause) == (True, 1, "")


def test_a_row_counts_for_one_expectation_and_for_the_one_that_needs_it():
    general, particular = {10: (True, True), 11: (True, True)}, {10: (True, True), 11: (True, False)}
    assert check([say(10), say(11)], comment(general), comment(particular, "other")).passed
    assert not check([say(10)], comment({10: (True, True)}), comment({10: (True, True)}, "other")).passed
    assert share({"a": (0, 1), "b": (1, 2), "c": (0,), "d": (0,)}, [(1, 1)] * 3) == {"c": 0, "a": 1, "b": 2}


def test_a_link_that_a_lookup_asks_for_belongs_to_its_row():
    subject = Subject((key("issue", 2),), checks=(Check("labels__name", True, links=(key("link", 5),)),))
    label = Expectation("label", "update", "issue", "app.Issue", (subject,))
    wanted, other = put("link", id=5, issue_id=2, label_id=1), put("link", id=6, issue_id=2, label_id=2)
    assert verdicts(check([wanted, other], label)) == ["helpful", "harmful"]


def test_a_delete_may_take_its_dependants_along():
    assert check([drop("link", id=1), Op(drop("comment", id=1), drop("issue", id=1))], delete("issue", 1)).passed
    assert not check([Op(drop("comment", id=2), drop("issue", id=1))], delete("issue", 1)).passed
    assert check([Op(put("issue", id=1, cycle_id=None), drop("cycle", id=1))], delete("cycle", 1)).passed
    assert not check([drop("issue", id=3), drop("cycle", id=1)], delete("cycle", 1)).passed


def test_a_cascade_is_followed_along_a_key_to_any_column():
    tables = [table("app.Team", code="text"), table("app.Seat", team_id=">team.code")]
    world = World(tables, [put("team", id=1, code="web"), put("seat", id=1, team_id="web")])
    attempt = world.play(Op(put("seat", id=1, team_id=None), drop("team", id=1)))
    assert score(attempt, goal=Goal((delete("team", 1),))).passed


def test_a_table_that_nobody_wrote_goes_by_its_models_name():
    unseen = Expectation(
        "drop", "delete", "app_savedview", "app.SavedView", (Subject((key("app_savedview", 1),), "Mine"),)
    )
    result = check([], unseen)
    assert 'Missing: delete saved view "Mine".' in result.feedback
    assert next(result.rows())["model"] == "app.SavedView"


def test_order():
    expectations = close(1, 2), comment({10: (True, True)}, after=("close",))
    assert check([done(1), Op(done(2), say(10))], *expectations).passed
    result = check([done(1), say(10), done(2)], *expectations)
    assert (result.passed, result.first_wrong, kinds(result, 2)) == (False, 2, ["order"])
    assert result.diagnosis["order"] == [{"expectation": "say", "after": "close", "operation": 2}]


def test_the_answer_and_the_rows_must_both_hold():
    assert not check([], close(), answer=Answer(True, 'contain "refunded"')).passed
    result = check([done(1), done(2)], close(1, 2), answer=Answer(False, 'contain "2 bugs"'))
    assert not result.passed
    assert 'The answer should contain "2 bugs".' in result.feedback


def test_a_reference_and_expectations_must_both_hold_and_a_row_counts_once():
    references = [[done(1), say(30)]]
    work = [done(1), put("comment", id=10, issue_id=1, body="Stale 30")]
    assert counts(check(work, close(1, among=[1]), comment({10: (True, True)}), references=references)) == (2, 0, 0, 0)
    assert counts(check(work, comment({10: (True, False)}), references=references)) == (2, 1, 0, 0)
    assert counts(check(work[:1], close(1, among=[1]), comment({}), references=references)) == (1, 0, 1, 0)
    assert counts(check([*work, done(2)], close(1, 2), references=references)) == (3, 0, 0, 0)


@pytest.mark.parametrize("cascades", [True, False])
def test_rows_that_a_delete_would_cascade_to_may_go_first(cascades):
    world = World(WORLD.tables, WORLD.base, {"comment": Traits(cascades=["issue_id"] * cascades)})
    attempt = world.play(drop("comment", id=2), drop("issue", id=2))
    assert score(attempt, goal=Goal((delete("issue", 2),))).passed is cascades


@pytest.mark.parametrize("derived", [True, False])
def test_what_only_the_hosts_triggers_wrote_is_no_extra(derived):
    attempt = WORLD.play(Op(drop("comment", id=2), put("issue", id=2, note="no comments")))
    changes = attempt.steps[0].changes
    changes[1] = replace(changes[1], derived=derived)
    assert score(attempt, goal=Goal((delete("comment", 2),))).passed is derived
