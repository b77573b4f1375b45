"""The Plane suite, and Plane's own MCP server, on a running Plane. docs/plane.md lists the variables."""

import json
import os
import subprocess
import sys
import threading

import pytest
from anyio.from_thread import start_blocking_portal

from cowscore_django.client import Client
from devtools import ROOT
from tests.acceptance import plane_stand_in
from tests.acceptance.plane_site import VARIABLES
from tests.acceptance.test_plane import plane  # noqa: F401
from tests.runs.conftest import mock  # noqa: F401

NEEDED = (*VARIABLES, "PLANE_MCP_SERVER")
pytestmark = pytest.mark.skipif(not all(map(os.environ.get, NEEDED)), reason=f"needs {', '.join(NEEDED)}")


@pytest.fixture(scope="module")
def host(plane):  # noqa: F811
    plane.manage("cowscore", "load", "preset:plane")
    return plane


@pytest.fixture(scope="module")
def bare():
    """The environment of a CI job: two keys, and no settings or database."""
    own = {"COWSCORE_API_KEY": os.environ["PLANE_COWSCORE_KEY"], "TOKEN": os.environ["PLANE_API_KEY"]}
    return {"PATH": os.environ["PATH"], "HOME": os.environ.get("HOME", "/"), "PYTHONPATH": str(ROOT), **own}


def console(verb, *arguments):
    variables = ["PLANE_BASE_URL=${COWSCORE_BASE_URL}", "PLANE_API_KEY=unused"]
    variables.append(f"PLANE_WORKSPACE_SLUG={os.environ['PLANE_WORKSPACE']}")
    where = ["--url", os.environ["PLANE_URL"], "--prefix", "/api/_cowscore/", "--header", "X-Api-Key: $TOKEN"]
    options = [*where, *(f"--mcp-env={each}" for each in variables)]
    return [sys.executable, "-m", "cowscore_django.console", verb, *options, *arguments]


def test_the_suite_passes_its_check_while_people_work(host):
    tasks = Client(host.url, os.environ["PLANE_COWSCORE_KEY"], prefix="/api/_cowscore/").tasks()
    stop, made = threading.Event(), []

    def work():
        while not stop.wait(1):
            made.append(host.person().post("work-items/", name="Login fails on Safari", labels=[host["bug"]]))
            host.person().patch(f"work-items/{made[-1]['id']}/", priority="high", state=host["Done"])

    person = threading.Thread(target=work)
    person.start()
    try:
        slugs = [each["slug"] for each in tasks if "plane" in each["tags"]]
        done = host.manage("cowscore", "check", *slugs, "--header", "X-Api-Key: $PLANE_API_KEY", check=False)
    finally:
        stop.set()
        person.join()
    print(done.stdout, f"Meanwhile, {len(made)} work items were filed and closed.")
    assert (len(slugs), done.returncode, len(made) > 20) == (20, 0, True), done.stderr


def test_planes_mcp_server_runs_the_suite(host, bare, mock):  # noqa: F811
    model = ["--model=stand-in", "--model-url", mock(plane_stand_in.answer).url]
    server = ["--mcp", f"{os.environ['PLANE_MCP_SERVER']} stdio"]
    before = host.settled_checksums()
    command = console("run", f"--label=mcp-{host.tag}", "--tag=plane", "--concurrency=2", *model, *server, "--json")
    done = subprocess.run(command, env=bare, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    print(host.manage("cowscore", "report", f"mcp-{host.tag}").stdout)
    assert (report["trials"], report["errors"]) == (20, 0)
    assert host.settled_checksums() == before
    # The script is right, so each trial that is lost is lost to a tool, and the report must say to which.
    assert all(each["tool"] for each in report["endpoints"])
    assert sum(each["impact"] for each in report["endpoints"]) == pytest.approx(20 - report["passed"])
    assert 0 < report["passed"] < 20
    assert [each["impact"] for each in report["endpoints"] if each["tool"] == "project"] == [0]  # it found a way round


def test_a_work_item_made_through_the_wrapper_is_promoted(host, bare):
    import mcp

    agent, name = f"editor-{host.tag}", "Through MCP"
    program, *arguments = console("mcp", "--agent", agent, "--", os.environ["PLANE_MCP_SERVER"], "stdio")

    async def work():
        async with mcp.Client(mcp.StdioServerParameters(command=program, args=arguments, env=bare)) as client:
            made = await client.call_tool("workitem", {"action": "create", "project_id": host["project"], "name": name})
            assert not made.is_error, made
            assert "review queue" in (await client.call_tool("cowscore_finish", {})).content[0].text

    def real():
        return [each["name"] for each in host.person().get("work-items/?per_page=1000")["results"]].count(name)

    with start_blocking_portal() as portal:
        portal.call(work)
    [session] = json.loads(host.manage("cowscore", "list", "--agent", agent, "--json").stdout)
    assert real() == 0
    host.manage("cowscore", "promote", session["id"])
    assert real() == 1
