"""The manual's two adapters, on libraries that cowscore has never heard of."""

import json

import pytest

from devtools import ROOT
from tests.test_docs import blocks

LIBRARIES = {
    "pager": """
from django.conf import settings

def send(number, text):
    with open(f"{settings.FILES}/pages", "a") as file:
        print(number, text, file=file)
    return "queued"
""",
    "chores": """
from django.conf import settings
from tests.containment.host.areas.basics import note

def enqueue(name, **arguments):
    with open(f"{settings.FILES}/chores", "a") as file:
        print(name, arguments, file=file)

def run(name, text):
    note(text)
""",
}
ADAPTERS = ["paging.PagerAdapter", "queueing.ChoresAdapter"]


@pytest.fixture(scope="module")
def adapted(host, tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    paging, _, queueing = blocks((ROOT / "docs/adapters.md").read_text(), "python")
    broken = "from paging import *\nclass Broken(PagerAdapter):\n def install(self): self.divert(json, 'send', 0)"
    for name, source in {**LIBRARIES, "paging": paging, "queueing": queueing, "broken": broken}.items():
        (folder / f"{name}.py").write_text(source)
    for name in ("pymongo", "grpc", "django_q"):
        (folder / f"{name}.py").touch()
    return host.site.variant({"EFFECTS": {"adapters": ADAPTERS, "unknown": "block"}}, env={"PYTHONPATH": str(folder)})


def promote(adapted, server, session):
    server.control.finish(session)
    return adapted.cowscore("promote", session)


def test_a_held_call_is_made_once_on_promotion(host, adapted, launch):
    server = launch.server(adapted)
    session = host.contained("own/page", "file pages", server)
    [effect] = host.effects(session)
    assert (effect["kind"], effect["state"], effect["summary"]) == ("page", "held", "page 555")

    without = promote(adapted.variant({"EFFECTS": {}}), server, session)
    assert without.returncode == 1
    assert "paging.PagerAdapter" in without.stdout + without.stderr
    assert promote(adapted, server, session).returncode == 0
    assert (host.files / "pages").read_text() == "555 The printer is on fire\n" * 2


def test_a_job_runs_in_the_session_or_is_held(host, adapted, launch):
    session = host.contained("own/chore", "file chores", launch.server(adapted))
    [change] = host.server.control.get(session)["operations"][0]["changes"]
    assert (change["after"]["text"], change["task"]) == ("from a chore", "sweep")

    holding = adapted.variant({"EFFECTS": {"adapters": ADAPTERS, "tasks": {"sweep": "hold"}}})
    server, session = launch.server(holding), host.open()
    with host.untouched():
        host.do("own/chore", session, server)
    assert promote(holding, server, session).returncode == 0
    assert (host.files / "chores").read_text().count("sweep") == 2


def test_an_adapter_that_cannot_be_installed_stops_sessions_and_not_the_site(host, adapted, launch):
    server = launch.server(adapted, cowscore={"EFFECTS": {"adapters": ["broken.Broken"]}})
    with host.untouched():
        refused = host.request("own/page", host.open(), server)
    assert refused.status_code == 503
    assert "broken.Broken" in refused.json()["detail"]
    assert host.do("basics/row", None, server)


def test_doctor_names_the_queues_and_clients_that_have_no_adapter(adapted):
    def clients(imports):
        script = f"import django.core.management{imports}; django.core.management.execute_from_command_line()"
        done = adapted.run("-c", script, "cowscore", "doctor", "--json", check=True)
        checks = json.loads(done.stdout)["checks"]
        return next(each for each in checks if each["name"] == "clients")

    assert clients("")["level"] == "ok"
    found = clients(", pymongo, grpc, django_q")
    assert found["level"] == "warning"
    assert [line.split()[0] for line in found["detail"].splitlines()] == ["django_q", "pymongo", "grpc"]
