"""Reading GraphQL and JSON-RPC."""

import json
from urllib.parse import urlencode

import pytest

from cowscore_django.protocols import Errors, RecordedRequest, RecordedResponse, graphql_syntax, interpret
from cowscore_django.protocols.failures import failures


def post(body, answer=None, path="/api", **request):
    return interpret(RecordedRequest("POST", path, route=path, body=body, **request), RecordedResponse(200, answer))


def rpc(method, params=None, answer=None):
    return post({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, answer)


@pytest.fixture(params=["with graphql-core", "without"])
def either_parser(request, monkeypatch):
    if request.param == "without":
        monkeypatch.setattr(graphql_syntax, "_parse", lambda source: __import__("not_installed"))


TWO = (
    'query Find { issues(q: "mutation { x }") { id } } # }\n mutation Close($id: ID = "1") { a: close(id: $id) { id } }'
)


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("body", "name", "is_read"),
    [
        ({"query": "{ issues { id } me { name } __typename }"}, "query issues, query me", True),
        ({"query": TWO, "operationName": "Find"}, "query issues", True),
        ({"query": TWO, "operationName": "Close"}, "mutation close", False),
        ({"query": "fragment F on Issue { id } mutation { add(input: {a: 1}) @log { ...F } }"}, "mutation add", False),
        ([{"query": "{ me { id } }"}, {"query": "mutation { add }"}], "query me, mutation add", False),
        ({"query": "mutation { add(title: "}, "mutation add", False),
        (json.dumps({"query": "mutation { add }", "variables": {"a": "x" * 99}})[:70] + "…", "mutation add", False),
        ({"operations": '{"query": "mutation { upload }"}', "map": "{}"}, "mutation upload", False),
        ({"name": "Mine", "query": "{ issues { id } }"}, "POST /api", False),
        ({"query": '{"match": 1}'}, "POST /api", False),
    ],
)
def test_graphql_names(body, name, is_read):
    assert (post(body).name, post(body).is_read) == (name, is_read)


def test_other_ways_to_send_graphql():
    query = urlencode({"query": "query($n: Int) { issue(n: $n) { id } }", "variables": '{"n": 7}'})
    by_get = interpret(RecordedRequest("GET", "/api", query))
    assert (by_get.name, by_get.arguments) == ("query issue", {"n": 7})
    assert post("mutation { add }", headers={"Content-Type": "application/graphql"}).name == "mutation add"
    persisted = post({"operationName": "Mine", "extensions": {"persistedQuery": {}}}, path="/graphql")
    assert (persisted.name, persisted.is_read, persisted.is_write) == ("graphql Mine", False, False)


def test_arguments_come_through_variables_and_fragments():
    query = """mutation($id: ID, $n: Int = 3, $unset: Int, $no: Boolean) { ...Work skipped @include(if: $no) }
    fragment Work on Mutation {
      ... on Mutation { edit(id: $id, input: {n: $n, x: $unset, tags: [A, 1.5]}) } ...Work }"""
    found = post({"query": query, "variables": {"id": "7", "no": False}})
    assert (found.name, found.arguments) == ("mutation edit", {"id": "7", "input": {"n": 3, "tags": ["A", 1.5]}})


@pytest.mark.parametrize(
    ("payload", "messages"),
    [
        ({"errors": [], "product": {"id": 1, "errors": ["stored"]}}, ()),
        ({"id": 1, "success": False, "importErrors": ["stored"]}, ()),
        ({"errors": [{"field": "slug", "code": "UNIQUE"}]}, ("slug: UNIQUE",)),
        ({"productErrors": [{"field": None, "message": "No."}]}, ("No.",)),
        ({"userErrors": [{"field": ["input", "title"], "message": "No."}]}, ("title: No.",)),
        ({"errors": [{"field": "name", "messages": ["Too", "long."]}]}, ("name: Too long.",)),
        ({"errors": {"email": [{"message": "Taken."}]}}, ("email: Taken.",)),
        ({"results": [{"errors": []}, {"errors": [{"message": "No."}]}]}, ("No.",)),
        ({"__typename": "NotFoundError", "message": "Gone."}, ("Gone.",)),
        ({"ok": False}, ("The mutation reported no success.",)),
    ],
)
def test_errors_in_a_mutations_payload(payload, messages):
    found = post({"query": "mutation { add { id } }"}, {"data": {"add": payload}})
    assert (found.failed, found.errors.messages) == (bool(messages), messages)
    assert not post({"query": "{ add { id } }"}, {"data": {"add": payload}}).failed


@pytest.mark.parametrize(
    ("method", "is_read", "is_write"),
    [
        ("tools/list", True, False),
        ("issues.list", True, False),
        ("getCloseReasons", True, False),
        ("search.save", False, True),
        ("search_create", False, True),
        ("issue_stats", False, False),
    ],
)
def test_a_methods_name_hints_at_what_it_does(method, is_read, is_write):
    assert (rpc(method).name, rpc(method).is_read, rpc(method).is_write) == (method, is_read, is_write)


def test_json_rpc_errors():
    error = {"error": {"code": -32602, "message": "Invalid params", "data": {"title": ["Required."]}}}
    expected = Errors(("title",), ("Invalid params", "title: Required."))
    for answer in (error, [{"result": 1}, error], f"data: {json.dumps(error)}\n\n"):
        assert rpc("add", answer=answer).errors == expected
    assert not rpc("add", answer={"result": {"isError": False}, "error": None}).failed


def test_empty_results():
    assert post({"query": "{ issues { edges } }"}, {"data": {"issues": {"edges": []}}}).found_nothing
    assert rpc("tools/call", {"name": "find"}, {"result": {"content": [{"text": "[]"}]}}).found_nothing


@pytest.mark.parametrize(
    ("said", "then", "lost"),
    [
        ("Locked", rpc("close", {"id": 1}), False),
        ("Locked", rpc("close", {"id": 2}), True),
        ("Locked", rpc("get", {"id": 1}), True),
        ("Issue not found", rpc("close", {"id": 2}), False),
        ("Method not found", rpc("update"), False),
        ("Method not found", rpc("tools/list"), True),
    ],
)
def test_a_call_is_not_made_good_by_any_other_at_its_address(said, then, lost):
    (failure,) = failures({1: rpc("close", {"id": 1}, {"error": {"message": said}}), 2: then})
    assert (str(failure), failure.lost_write) == ("1 (close) answered 200 with errors", lost)


@pytest.mark.parametrize("junk", [None, 5, "x", [], [None], {"a": {"b": []}}, [{"field": [], "message": {}}]])
def test_nonsense_is_read_without_raising(junk):
    bodies = [
        dict.fromkeys(("query", "variables", "operationName"), junk),
        {"query": "mutation { a }", "variables": junk},
        {"jsonrpc": junk, "method": junk, "params": junk},
        {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": junk, "arguments": junk}},
    ]
    answer = {"errors": junk, "error": junk, "data": {"a": junk}, "result": {"isError": True, "content": junk}}
    for found in (post(body, each, "/graphql") for body in bodies for each in (junk, answer)):
        assert found.name
        assert found.targets
        assert {found.failed, found.found_nothing, found.is_read, found.is_write} <= {True, False}
