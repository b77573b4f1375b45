"""A real MCP server and the official client. A script stands in for the model."""

import anyio
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from cowscore_django import promote_session
from cowscore_django.models import Operation, Review, Session
from evalsite.tracker.models import Issue
from tests.agents.conftest import HEADER, MCP_SERVER, script
from tests.runs.driving import command, edit, load, run
from tests.runs.mocks import completion

CALLS = {
    "right": [("set_priority", {"key": "7"}), ("set_priority", {"key": "WEB-7", "priority": "urgent"})],
    "flawed": [("archive_issue", {"key": "WEB-7"})],
    "lost": [("close_issue", {}), ("get_issue", {"key": "seven"})],
}


def stand_in(seen):
    _, prompt, *later = seen.json["messages"]
    return completion("Done.") if later else completion(calls=CALLS[prompt["content"]])


def test_a_remote_run_ranks_the_servers_tools(remote, mock, unchanged, page):
    tag, provider = load(*(edit(7, priority="urgent") | {"prompt": name} for name in CALLS)), mock(stand_in)
    model = ("--model=m", "--model-url", provider.url, "--model-option", "reasoning_effort=low", "--mcp", MCP_SERVER)
    with unchanged():
        done = remote("run", "--label", tag, "--tag", tag, *model, *HEADER, "--json")
    assert done.statuses == ["passed", "failed", "failed"], done.stderr
    assert provider.seen[0].json["reasoning_effort"] == "low"
    assert [each["function"]["name"] for each in provider.seen[0].json["tools"]][:2] == ["get_issue", "set_priority"]
    tools = {each["tool"]: each for each in done.json["endpoints"]}
    assert next(iter(tools)) == "archive_issue"
    assert (tools["archive_issue"]["impact"], tools["archive_issue"]["causes"]) == (1, {"tool_surface": 1})
    assert {name: (each["calls"], each["failed_before_host"], each["trials_lost"]) for name, each in tools.items()} == {
        "archive_issue": (1, 0, 1),
        "close_issue": (1, 1, 1),
        "get_issue": (1, 1, 1),
        "set_priority": (2, 1, 0),
    }
    labels = Operation.objects.filter(session=done.json["results"][0]["session"]).values_list("label", flat=True)
    assert list(labels) == ["call 2: set_priority"] * 2
    page.goto("/admin/cowscore/run/")
    page.get_by_role("link", name=tag).click()
    page.locator(".cow-endpoint", has_text="looks like").get_by_role("link").click()
    assert "An issue's key looks like WEB-7." in page.inner_text("body")


def test_a_model_that_goes_round_in_circles_is_said_to(server, mock):
    provider = mock(lambda seen: completion(calls=[("discover", {"query": "state"})]))
    tag = load({"prompt": "Which state?", "answer": {"mentions": "Todo"}})
    done = run(server, tag, "--model=m", "--model-url", provider.url, "--max-calls=2", agent=None)
    assert done.json["results"][0]["reason"].splitlines()[1:] == [
        'There was no answer. It should mention "Todo".',
        "Stopped at the limit of 2 tool calls.",
    ]


@pytest.mark.parametrize(
    ("server_given", "said"),
    [("http://127.0.0.1:9/mcp", "cannot be pointed at a trial's session"), ("no-such-program", "is no program")],
)
def test_a_server_that_cannot_serve_is_refused(server, server_given, said):
    options = ("--model=m", "--model-url=http://127.0.0.1:9", "--mcp", server_given)
    done = run(server, load(edit(7, estimate=3)), *options, agent=None)
    assert (done.status, said in done.stderr) == (1, True)


def test_a_server_that_dies_at_once_is_an_error_and_no_failure(server, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "/its/own")
    options = ("--model=m", "--model-url=http://127.0.0.1:9", "--mcp=sh -c 'echo $PYTHONPATH >&2'")
    done = run(server, load(edit(7, estimate=3)), *options, agent=None)
    reason = done.json["results"][0]["reason"]
    assert (done.statuses, reason.startswith("The MCP server did not start")) == (["error"], True)
    assert reason.endswith("Its last words: /its/own")
    assert "its requests go round the session" in done.stderr


@pytest.mark.parametrize("mode", ["auto", pytest.param("legacy", marks=pytest.mark.slow)])
def test_any_client_works_under_review(server, bare, restore_seed, unchanged, mode):
    agent = f"editor-{mode}"
    spy = f'test -z "$COWSCORE_API_KEY$TOKEN" && exec {MCP_SERVER}'
    program, *arguments = script(server, "mcp", *HEADER, "--agent", agent, "--prompt=File it.", "--", "sh", "-c", spy)

    async def work():
        async with Client(StdioServerParameters(command=program, args=arguments, env=bare), mode=mode) as client:
            assert [tool.name for tool in (await client.list_tools()).tools][-2:] == [
                "archive_issue",
                "cowscore_finish",
            ]
            async with anyio.create_task_group() as group:
                group.start_soon(client.call_tool, "create_issue", {"project_key": "WEB", "title": "Through MCP"})
                group.start_soon(client.call_tool, "get_issue", {"key": "WEB-1"})
            assert (await client.call_tool("get_issue", {"key": "x"})).is_error
            said = await client.call_tool("cowscore_finish", {"answer": "Filed."})
            assert "review queue" in said.content[0].text
            assert (await client.call_tool("get_issue", {"key": "WEB-21"})).is_error  # a new session
            await client.call_tool("set_priority", {"key": "WEB-7", "priority": "high"})

    with unchanged(), start_blocking_portal() as portal:  # Playwright may have a loop running in this thread
        portal.call(work)
    second, first = Session.objects.filter(agent=agent)
    assert [(each.status, each.answer) for each in (first, second)] == [("finished", "Filed."), ("finished", None)]
    assert [Review.objects.get(session=each).waiting for each in (first, second)] == [1, 1]
    by_route = {(each.method, each.route): each.label.partition(": ")[2] for each in first.operations.all()}
    assert (by_route["POST", "/api/issues/"], by_route["GET", "/api/issues/"]) == ("create_issue", "get_issue")
    report = command("report", agent, "--json")
    assert report.status == 0, report.stderr
    [worst, *_] = report.json["endpoints"]
    assert (worst["tool"], worst["calls"], worst["failures"], worst["failed_before_host"]) == ("get_issue", 3, 2, 1)
    promote_session(first, by="Rosa")
    assert Issue.objects.get(title="Through MCP").key == "WEB-21"
