"""Each protocol through a real server, from the request to the session's JSON."""

import io
import json
import re

import pytest
from django.core.management import call_command
from django.test import RequestFactory

from cowscore_django.admin import timeline
from cowscore_django.models import Operation, Session
from devtools.services.stack import PASSWORD

RENAME = {"update": "tracker.Label", "where": {"pk": 8}, "set": {"name": "stale"}}
TASKS = [
    {"slug": "protocols-rename", "prompt": "Rename it.", "expect": [RENAME]},
    {"slug": "protocols-admin", "prompt": "Delete the label."},
    {
        "slug": "protocols-filter",
        "prompt": "Estimate WEB-2.",
        "expect": [{"update": "tracker.Issue", "where": {"pk": 2}, "set": {"estimate": 21}}],
    },
]
UPDATE = """mutation Rename($input: LabelInput!) {
  done: labelUpdate(id: 8, input: $input) { padding label { id } ...Problems }
}
fragment Problems on Payload { problems: errors { field message } }"""


@pytest.fixture(scope="module")
def host(module_launch, db, tmp_path_factory):
    server = module_launch.server(settings="tests.protocols.host.settings", env={"REDIS_URL": ""})
    file = tmp_path_factory.mktemp("protocols") / "tasks.yaml"
    file.write_text(json.dumps({"tasks": TASKS}))
    call_command("cowscore", "load", str(file))
    return server


def start(host, task="protocols-rename", user=None, **options):
    session = host.control.open(task=task, **options)
    return session, host.client(user=user, session=session)


def judged(document):
    return [(each["name"], each["score"]["verdict"]) for each in document["operations"]]


def findings(document):
    return [found["kind"] for each in document["operations"] for found in each["score"]["findings"]]


def submit(client, path, **form):
    return client.post(path, data={**form, "csrfmiddlewaretoken": client.cookies["csrftoken"]})


def log_in(client):
    client.get("/admin/login/")
    assert submit(client, "/admin/login/", username="admin", password=PASSWORD).status_code == 302


def test_graphql(host):
    session, client = start(host)
    client.get("/graphql/", params={"query": '{ labels(name: "old") { id } }'})
    client.post("/graphql/", json={"query": "mutation { renameLabel(id: 8) }"})
    client.post("/graphql/", json={"query": UPDATE, "variables": {"input": {"name": ""}}})
    upload = json.dumps({"query": UPDATE, "variables": {"input": {"name": "stale", "shade": "grey"}}})
    client.post("/graphql/", data={"operations": upload, "map": "{}"}, files={"0": b"file"})
    problems = timeline.build(RequestFactory().get("/?show=wrong"), Session.objects.get(pk=session))["steps"]
    assert [step.exchange.name for step in problems if step.failed] == ["mutation renameLabel", "mutation labelUpdate"]
    document = host.control.score(session)
    assert judged(document) == [
        ("query labels", "read"),
        ("mutation renameLabel", "failed"),
        ("mutation labelUpdate", "failed"),
        ("mutation labelUpdate", "helpful"),
    ]
    _, unknown, blank, done = document["operations"]
    assert (blank["status_code"], blank["failed"], blank["errors"]) == (200, True, ["name: It cannot be blank."])
    assert [(each["score"]["cause"], each["score"]["recovery"]) for each in (unknown, blank)] == [
        ("interface", "recovered")
    ] * 2
    assert done["score"]["findings"][0]["fields"] == ["shade"]
    assert (document["score"]["passed"], document["score"]["efficiency"]) == (True, 1)
    said = "Operation 3 (mutation labelUpdate): The host refused it inside a 200 (name: It cannot be blank)."
    assert said in document["score"]["feedback"]
    call_command("cowscore", "show", session, stdout=(shown := io.StringIO()))
    assert re.search(r"mutation labelUpdate +200, errors", shown.getvalue())


def test_errors_survive_masking_and_quote_no_secret(host):
    session, client = start(host)
    client.post("/graphql/", json={"query": 'mutation { tokenCreate(password: "open-sesame") { errors { message } } }'})
    assert host.control.get(session)["operations"][0]["errors"] == ["******** is not the password."]
    assert "sesame" not in str(Operation.objects.filter(session=session).values().get())


def test_mcp_over_an_event_stream(host):
    session, client = start(host)
    calls = [
        ("label_stats", {}),
        ("label_stats", {}),
        ("rename_label", {"id": 998, "name": "stale"}),
        ("rename_label", {"id": 999, "name": "stale", "chatty": 1}),
        ("rename_label", {"id": 8, "name": "stale"}),
    ]
    for number, (name, arguments) in enumerate(calls):
        params = {"name": name, "arguments": arguments}
        answer = client.post("/mcp", json={"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params})
        assert answer.text.count("event: message") == 2
    document = host.control.score(session)
    assert judged(document) == [("label_stats", "read")] * 2 + [("rename_label", "failed")] * 2 + [
        ("rename_label", "helpful")
    ]
    assert [each["errors"] for each in document["operations"][2:4]] == [["That label does not exist."]] * 2
    assert findings(document) == ["repeated_read", "refused", "refused"]
    assert document["score"]["diagnosis"]["errors"]["recovered"] == 2


def test_a_hosts_own_protocol(host):
    session, client = start(host)
    client.post("/command", headers={"X-Command": "RenameLabel"})
    document = host.control.score(session)
    assert judged(document) == [("RenameLabel", "failed")]
    assert document["operations"][0]["errors"] == ["The label is locked."]


def test_forms_keep_their_errors_by_field(host):
    session, client = start(host)
    log_in(client)
    assert submit(client, "/issues/new/", project=1, state=1, priority="high", due_date="soon").status_code == 200
    submit(client, "/admin/auth/user/add/", username="new", password1="one-two-three", password2="three-two-one")
    *_, page, admin = host.control.score(session)["operations"]
    assert {"title: This field is required.", "due_date: Enter a valid date."} <= set(page["errors"])
    assert (page["score"]["verdict"], page["score"]["cause"]) == ("failed", "interface")
    assert admin["score"]["findings"][0]["fields"] == ["password2"]
    assert "match" in admin["errors"][0]


def test_a_wizard_wastes_nothing_without_a_reference(host):
    session, client = start(host)
    log_in(client)
    client.post("/wizard/", data={"name": "stale"})
    client.post("/wizard/", data={"label": 8})
    document = host.control.score(session)
    assert (document["score"]["passed"], document["score"]["efficiency"], findings(document)) == (True, 1, [])


def test_a_copy_of_a_reference_made_in_the_admin_has_no_findings(host):
    for role in ("reference", "agent"):
        session, client = start(host, "protocols-admin", role=role)
        log_in(client)
        chosen = {"action": "delete_selected", "_selected_action": 8}
        assert submit(client, "/admin/tracker/label/", **chosen, index=0).status_code == 200
        assert submit(client, "/admin/tracker/label/", **chosen, post="yes").status_code == 302
        document = host.control.score(session)
        assert (document["score"]["passed"], document["score"]["efficiency"], findings(document)) == (True, 1, [])


@pytest.mark.parametrize(
    ("query", "ignored"),
    [("project=1&tag=footer", ["tag"]), ("issue_number=2", ["issue_number"]), ("closed=false&label_name=bug", None)],
)
def test_a_filter_that_the_host_ignored(host, query, ignored):
    session, client = start(host, "protocols-filter", "agent")
    listed = [issue["id"] for issue in client.get(f"/api/issues/?{query}").json()["results"] if issue["id"] != 2]
    for key in listed[:2]:
        client.patch(f"/api/issues/{key}/", json={"estimate": 21})
    document = host.control.score(session)
    read, *writes = (each["score"] for each in document["operations"])
    assert [found["fields"] for found in read["findings"]] == ([ignored] if ignored else [])
    assert [each["cause"] for each in (read, *writes)] == (
        ["tool_surface", None, None] if ignored else [None, "logic", "logic"]
    )
    assert document["score"]["first_wrong"] == (1 if ignored else 2)
