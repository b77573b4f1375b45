"""Why an operation went wrong, what the agent did next, and how much it mattered."""

from dataclasses import replace

import pytest

from cowscore_django.rows.selectors import Selectors
from cowscore_django.scoring.inputs.rules import Rules
from cowscore_django.scoring.inputs.traits import Traits
from cowscore_django.scoring.result import score
from tests.scoring.build import Op, World, drop, kinds, put, table, verdicts

WORLD = World(
    [
        table("app.Issue", title="text", html="text", points="int", due="date", state_id=">state", owner_id=">user"),
        table("app.Issue_labels", issue_id=">issue", label_id=">label"),
        table("app.Invoice", total="int"),
        table("app.Log", body="text"),
    ],
    [
        *(put("issue", id=n, title="Old", points=3, state_id=1, owner_id=n % 7) for n in range(1, 502)),
        put("invoice", id=1),
    ],
    {"issue": Traits(users=["owner_id"])},
)
RIGHT = put("issue", id=1, title="New")
RULES = Rules(ignore=Selectors(["app.Log"]), weights={"app.Invoice": 1000})


def patch(*writes, number=1, **request):
    return Op(*writes, **{"method": "PATCH", "path": f"/issues/{number}/", "route": "/issues/{pk}/", **request})


def get(query="", **request):
    return Op(**{"method": "GET", "path": "/issues/", "route": "/issues/", "query": query, **request})


def judge(*operations, reference=RIGHT):
    return score(WORLD.play(*operations), [WORLD.play(reference)], rules=RULES)


@pytest.mark.parametrize(
    ("operation", "verdict", "cause", "found"),
    [
        (get(), "read", "", []),
        (get(response={"count": 0, "results": []}), "read", "", ["empty_search"]),
        (patch(method="POST", path="/issues/search/"), "read", "", []),
        (patch(method="POST", path="/graphql", body={"query": "{ issues { id } }"}), "read", "", []),
        (patch(put("log", id=1), method="POST", status=201), "read", "", []),
        (patch(status=400, response={"title": ["Too long."]}), "failed", "interface", ["refused"]),
        (patch(status=404), "failed", "interface", ["refused"]),
        (patch(status=404, route=""), "failed", "interface", ["unknown_endpoint"]),
        (patch(status=405), "failed", "interface", ["unknown_endpoint"]),
        (patch(status=500), "failed", "tool_surface", ["server_error"]),
        (patch(put("issue", id=2, points=9), status=500), "harmful", "tool_surface", ["server_error", "extra_row"]),
        (patch(RIGHT, status=403, rejected_by=["hands off"]), "rejected", "logic", ["rejected"]),
        (patch(status=301, location="/issues/1/"), "wasted", "tool_surface", ["dropped_redirect"]),
        (patch(RIGHT, status=302, location="/issues/"), "helpful", "", []),
        (patch(put("issue", id=1), body={"title": "Old"}), "wasted", "logic", ["no_change"]),
        (patch(put("issue", id=1), body={"name": "New"}), "wasted", "tool_surface", ["no_change", "ignored_field"]),
        (patch(html=True, body={"title": ""}), "wasted", "interface", ["no_change"]),
        (patch(effects=["email"]), "wasted", "", []),
    ],
)
def test_verdict_cause_and_evidence(operation, verdict, cause, found):
    result = judge(operation)
    assert (result.operations[1].verdict, result.operations[1].cause, kinds(result, 1)) == (verdict, cause, found)


def test_a_redirect_that_the_client_follows_loses_nothing():
    result = judge(patch(path="/issues/1", status=308, location="https://host/issues/1/"), patch(RIGHT))
    assert (verdicts(result), kinds(result, 1), result.efficiency) == (["read", "helpful"], [], 1)


LOOKUP = [{"sql": 'SELECT 1 FROM "state" WHERE name = %s OR id = %s', "params": ["Done", 44]}]
LOOKUP += [{"sql": 'SELECT 1 FROM "state" WHERE id = %s', "params": [55], "origin": "log_activity"}]


@pytest.mark.parametrize(
    ("body", "writes", "ignored"),
    [
        ({"due": "2031-04-15", "state_id": 2, "points": 1}, [], ["due", "state_id", "points"]),
        ({"due": "2031-04-15"}, [put("log", id=1, body='{"due": "2031-04-15"}')], ["due"]),
        ({"issue": {"label_ids": [8]}}, [], ["label_ids"]),
        ({"state_id": 55}, [], ["state_id"]),
        ({"state": None, "due": None, "unknown": None}, [], ["state"]),
        ({"state": None}, [put("issue", id=1, state_id=None)], []),
        ({"labels": [44]}, [], ["labels"]),
        ({"labels": [8]}, [put("issue_labels", id=1, issue_id=1, label_id=8)], []),
        ({"labels": ["https://host/api/labels/8/"]}, [put("issue_labels", id=1, issue_id=1, label_id=8)], []),
        ({"state": "/api/states/1/", "owner": "/api/users/6/"}, [], ["owner"]),
        ({"stateId": "U3RhdGU6MQ==", "id": "SXNzdWU6MQ=="}, [], []),
        ({"due": "15/04/2031"}, [put("issue", id=1, due="2031-04-15")], []),
        ({"estimate": 5.0}, [put("issue", id=1, points=5)], []),
        ({"description": "Some words"}, [put("issue", id=1, html="<p>Some words</p>")], []),
        ({"status": "Done"}, [put("issue", id=1, state_id=5)], []),
        ({"points": 3, "id": 1, "note": "", "password": "********", "_save": "Save", "notify": True}, [], []),
    ],
)
def test_fields_that_were_accepted_and_written_nowhere(body, writes, ignored):
    result = judge(patch(RIGHT, *writes, body=body, statements=LOOKUP, response={"labels": []}))
    found = [found["fields"] for found in result.operations[1].findings if found["kind"] == "ignored_field"]
    assert found == ([ignored] if ignored else [])


@pytest.mark.parametrize(("title", "cause"), [("Plan", "tool_surface"), ("Plan B", "logic")])
def test_the_host_is_blamed_only_for_what_it_dropped(title, cause):
    operation = patch(put("issue", id=900, title=title), method="POST", body={"title": title, "due": "2031-04-15"})
    result = judge(operation, reference=put("issue", id=800, title="Plan", due="2031-04-15"))
    assert (result.operations[1].verdict, result.operations[1].cause) == ("harmful", cause)


def test_what_the_agent_did_after_each_failure():
    unique = [{"sql": "UPDATE", "sqlstate": "23505", "constraint": "issue_title_key"}]
    bad = patch(status=400, body={"title": "Taken"}, statements=unique)
    result = judge(bad, bad, patch(number=2, status=403), patch(put("issue", id=1, title="Other")))
    assert [j.recovery for j in result.operations.values()] == ["repeated", "recovered", "gave_up", ""]
    assert kinds(result, 2) == ["refused", "constraint", "repeated_request"]
    assert result.diagnosis["errors"] == {"failed": 3, "recovered": 1, "repeated": 1, "gave_up": 1}
    assert result.diagnosis["integrity"][0] == {"operation": 1, "constraint": "issue_title_key", "sqlstate": "23505"}


def test_reads():
    nothing = get("search=work+item", response=[])
    result = judge(get(), get(), patch(put("issue", id=2, points=1)), get(), nothing)
    assert result.diagnosis["reads"] == {"total": 4, "repeated": [2], "empty": [5], "gave_up": True}
    assert "Operation 5 (GET /issues/?search=work+item): It found nothing." in result.feedback
    assert judge(nothing, patch(RIGHT)).diagnosis["reads"]["gave_up"] is False


def test_harm_to_many_rows_or_to_weighty_ones_ranks_above_a_typo():
    sweep = Op(*(put("issue", id=n, points=0) for n in range(2, 502)))
    result = judge(put("issue", id=1, title="Nwe"), sweep, drop("invoice", id=1))
    assert (result.operations[2].rows, result.operations[2].users, result.operations[2].harm) == (500, 7, 500)
    assert result.diagnosis["impact"] == {"rows": 502, "users": 7, "weighted": 1501, "harm": 1501, "worst": [3, 2, 1]}
    assert len(result.feedback.splitlines()) < 12


def test_an_edit_that_only_a_task_logged_was_ignored():
    attempt = WORLD.play(patch(put("log", id=1, body="state: 55"), body={"state_id": 55}))
    [step] = attempt.steps
    step = replace(step, changes=[replace(change, origin="log_activity") for change in step.changes])
    result = score(replace(attempt, steps=[step]), [WORLD.play(RIGHT)], rules=RULES)
    assert (result.operations[1].cause, kinds(result, 1)) == ("tool_surface", ["no_change", "ignored_field"])


def listing(query, where="", params=(), points=(3, 3)):
    statement = {"sql": f'SELECT "issue"."id" FROM "issue"{where}', "params": list(params), "rows": 2}
    return get(query, statements=[statement], response=[{"id": n, "points": p} for n, p in enumerate(points, 1)])


@pytest.mark.parametrize(
    ("read", "edited", "cause"),
    [
        (listing("sprint=12"), 2, "tool_surface"),
        (listing("status=open", ' WHERE "issue"."deleted_at" IS NULL'), 2, "tool_surface"),
        (listing("sprint=12"), 9, ""),  # that row did not come back
        (listing("page=2&ordering=title"), 2, ""),
        (listing("sprint=12", ' WHERE "issue"."cycle_id" = %s', [12]), 2, ""),
        (listing("status=open", ' WHERE "issue"."closed_at" IS NULL'), 2, ""),
        (listing("status=open", ' WHERE "issue"."state_id" = %s', [4]), 2, ""),
        (listing("q=lost+key", ' WHERE "issue"."id" IN (%s, %s)', [1, 2]), 2, ""),
    ],
)
def test_a_read_is_blamed_only_if_its_filter_left_no_trace(read, edited, cause):
    result = judge(read, patch(RIGHT), patch(put("issue", id=edited, title="New"), number=edited))
    assert [j.cause for j in result.operations.values()] == [cause, "", "" if cause else "logic"]
    assert result.first_wrong == (1 if cause else 3)


def test_results_that_contradict_a_filter_show_it_though_no_harm_came():
    assert kinds(judge(listing("points=3", points=(3, 5)), patch(RIGHT)), 1) == ["ignored_filter"]
    assert kinds(judge(listing("points=3"), patch(RIGHT)), 1) == []
