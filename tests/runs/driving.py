"""Tasks for the scripted agent, and the command run in this process, which spares each test Django's start-up."""

import io
import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from django.core.management import CommandError, call_command

from cowscore_django import suites

OBEY = shlex.join([sys.executable, "-S", str(Path(__file__).with_name("scripted.py"))])
TOKEN = "Authorization: Token evalsite-token-agent"


@dataclass
class Done:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)

    @property
    def statuses(self):
        return [result["status"] for result in self.json["results"]]


def command(*arguments):
    stdout, stderr, status = io.StringIO(), io.StringIO(), 0
    try:
        call_command("cowscore", *map(str, arguments), stdout=stdout, stderr=stderr)
    except CommandError as error:
        status = error.returncode
        stderr.write(str(error))
    except SystemExit as error:
        status = error.code
    return Done(status, stdout.getvalue(), stderr.getvalue())


def edit(issue, **values):
    """A task: change these fields of one issue."""
    expectation = {"update": "tracker.Issue", "where": {"id": issue}, "set": values}
    return {"prompt": f"PATCH /api/issues/{issue}/ {json.dumps(values)}", "expect": [expectation]}


def load(*tasks):
    """Returns the tag that chooses them. Their slugs end in -00, -01 and so on."""
    tag = f"t{uuid4().hex[:8]}"
    entries = [{"slug": f"{tag}-{place:02}", "tags": [tag], **task} for place, task in enumerate(tasks)]
    suites.load_text(json.dumps({"tasks": entries}))
    return tag


def arguments(url, tag, *more, agent=OBEY, label=None):
    chosen = ["--agent", agent] if agent else []
    return ["run", "--label", label or tag, "--base-url", url, "--tag", tag, "--header", TOKEN, *chosen, *more]


def run(server, tag, *more, **options):
    return command(*arguments(server.url, tag, "--json", *more, **options))
