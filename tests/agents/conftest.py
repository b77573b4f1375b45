import os
import subprocess
import sys

import pytest

from devtools import ROOT
from tests.runs.conftest import mock  # noqa: F401
from tests.runs.driving import Done

MCP_SERVER = f"{sys.executable} -m evalsite.mcp_server ${{COWSCORE_BASE_URL}}"
HEADER = ("--header", "Authorization: Token $TOKEN")


@pytest.fixture(scope="session")
def bare(site):
    """The environment of a CI job: a key and a token, and no settings or database."""
    own = {"COWSCORE_API_KEY": site.api_key, "TOKEN": "evalsite-token-agent", "PYTHONPATH": str(ROOT)}
    return {"PATH": os.environ["PATH"], "HOME": os.environ.get("HOME", "/"), **own}


def script(server, verb, *arguments):
    return [sys.executable, "-m", "cowscore_django.console", verb, "--url", server.url, *map(str, arguments)]


@pytest.fixture
def remote(server, bare):
    def remote(*arguments, **env):
        done = subprocess.run(script(server, *arguments), env=bare | env, capture_output=True, text=True, timeout=120)
        return Done(done.returncode, done.stdout, done.stderr)

    return remote
