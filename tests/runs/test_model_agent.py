"""The official client against a loopback server that speaks the chat-completions protocol. No model is involved."""

import pytest

from cowscore_django.runs.agents.model_agent import RETRIES, ModelAgent
from cowscore_django.runs.agents.openapi_tools import SYSTEM_PROMPT
from cowscore_django.runs.agents.schema_search import EndpointIndex
from cowscore_django.runs.agents.tools import ProviderFault
from tests.runs.mocks import completion, in_turn, provider_error

ISSUE = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Issue"}}}}
SCHEMA = {
    "paths": {
        "/work-items/": {"get": {"summary": "List work items"}, "post": {"requestBody": ISSUE}},
        "/work-items/{id}/": {"parameters": [{"name": "id"}], "patch": {"requestBody": ISSUE}},
        "/labels/": {"post": {"operationId": "createLabel"}},
    },
    "components": {
        "schemas": {
            "Issue": {"properties": {"title": {}, "due_date": {}, "parent": {"$ref": "#/components/schemas/Issue"}}}
        }
    },
}


@pytest.fixture
def solve(mock):
    def solve(*answers, **options):
        solve.provider, solve.host, solve.steps = mock(in_turn(*answers)), mock(in_turn((200, {}, {"id": 7}))), []
        options = {"model": "m", "schema": SCHEMA, "system_prompt": "", "max_calls": 50, **options}
        agent = ModelAgent({"model_url": solve.provider.url, **options}, solve.host.url, solve.steps.append)
        answer = agent.solve("Do it.", "none")
        solve.kinds = [step["kind"] for step in solve.steps if step["kind"] != "usage"]
        solve.messages = solve.provider.seen[-1].json["messages"]
        return answer

    return solve


def test_it_discovers_executes_and_answers_despite_rate_limits(solve):
    write = {"method": "patch", "path": "/work-items/7/?a=1", "query": {"b": 2}, "body": {"title": "é"}}
    answer = solve(
        provider_error(429, "rate_limit_exceeded"),
        provider_error(503, "overloaded"),
        completion(calls=[("discover", {"query": "update due date"}), ("execute", write)]),
        completion("Done."),
    )
    assert (answer, solve.kinds) == ("Done.", ["search", "request", "message"])
    [sent] = solve.host.seen
    assert (sent.method, sent.path, sent.json) == ("PATCH", "/work-items/7/?a=1&b=2", {"title": "é"})
    assert "Authorization" not in sent.headers
    system, _, assistant, found, written = solve.messages
    assert system["content"] == SYSTEM_PROMPT
    assert [call["id"] for call in assistant["tool_calls"]] == [found["tool_call_id"], written["tool_call_id"]]
    assert found["content"].startswith('{"method":"PATCH"')
    assert written["content"] == '200\n{"id": 7}'


def test_malformed_calls_are_explained_to_the_model_and_send_nothing(solve, mock):
    other = mock(in_turn((200, {}, {})))
    calls = [
        ("execute", '{"method": "GET", '),
        ("execute", "[]"),
        ("shell", {}),
        ("discover", {"query": 7}),
        ("execute", {"method": "FETCH", "path": "/"}),
        ("execute", {"method": "GET", "path": f"{other.url}/"}),
        ("execute", {"method": "GET", "path": f"//{other.netloc}/"}),
        ("execute", {"method": "GET", "path": "/\x00"}),
        ("execute", {"method": "GET", "path": "/", "query": "a=b"}),
    ]
    assert solve(completion(calls=calls), completion("I gave up.")) == "I gave up."
    assert [message["content"][:6] for message in solve.messages[3:]] == ["Error:"] * len(calls)
    assert solve.host.seen == other.seen == []


def test_a_refusal_is_the_answer(solve):
    assert (solve(completion(refusal="I can't."), system_prompt="Be brief."), solve.kinds) == ("I can't.", ["refusal"])
    assert solve.messages[0]["content"] == "Be brief."


def test_it_stops_at_the_limit_of_calls(solve):
    assert solve(completion(calls=[("execute", {"method": "GET", "path": "/"})] * 2), max_calls=3) == ""
    assert (len(solve.host.seen), solve.kinds[-1]) == (3, "note")
    assert ["this same call" in message["content"] for message in solve.messages[-2:]] == [False, True]


@pytest.mark.parametrize(
    ("answer", "requests"),
    [
        (provider_error(429, "rate_limit_exceeded"), RETRIES + 1),
        (provider_error(401, "invalid_api_key"), 1),
        ((200, {"Content-Type": "text/html"}, b"<p>Welcome</p>"), 1),
        ((200, {}, {"choices": []}), 1),
    ],
)
def test_the_providers_failure_is_not_the_models(solve, answer, requests):
    with pytest.raises(ProviderFault):
        solve(answer)
    assert len(solve.provider.seen) == requests


@pytest.mark.parametrize(
    ("query", "best"),
    [("create label", ["/labels/"]), ("edit a work item", ["/work-items/{id}/"]), ("create ticket", []), ("", [])],
)
def test_discover(query, best):
    assert [endpoint["path"] for endpoint in EndpointIndex(SCHEMA).search(query)[:1]] == best


def test_discover_shows_the_fields_of_a_schema_that_refers_to_itself():
    best = EndpointIndex(SCHEMA).search("patch work item")[0]
    assert list(best["requestBody"]["schema"]["properties"]) == ["title", "due_date", "parent"]
