"""
Use everything that the manual documents, on a restored dump, and write what was found to the file given.

Each section gives {name: [fact, …]}. A fact is a short string that stays the same when something optional is added.
"""

import argparse
import csv
import functools
import inspect
import io
import json
import re
import sys
import threading
import traceback
from collections import defaultdict
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from unittest import mock
from uuid import uuid4

import django
from django.conf import settings
from django.core import checks
from django.core.management import call_command, load_command_class
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.test import Client, override_settings

import cowscore_django
from devtools import ROOT
from tests.release import agent, stage
from tests.release.commands import cowscore

FUNCTIONS = """
    open_session operation current_session finish_session score_session promote_session
    admin.register promotion.release_pending middleware.AgentSessionMiddleware
"""
UNDOCUMENTED = {
    ("finish_session", "score=True"),
    ("score_session", "current_settings=False"),
    ("promotion.release_pending", "1:session=None"),
}
ERRORS = """
    CowscoreError BadRequest TaskError BadKey Rejected SessionRequired OffLimits UnknownSession UnknownTask NotOpen
    Conflict OverLimit Unsupported Disabled Busy
"""
SIGNALS = "session_scored session_awaits_review session_promoted"
# The keys under these are the host's data, such as its columns.
OPAQUE = {"key", "before", "after", "arguments", "custom", "pass_k", "pass_at_k"}
TOKEN = {"Authorization": "Token evalsite-token-agent"}
IDS = stage.load(stage.RELEASES[0], "expected.yaml")["ids"]
SECTIONS = []
seen = {}  # what the host's hooks were given


def section(function):
    SECTIONS.append(function)
    return function


def public(path):
    return resolve_name(f"cowscore_django.{path}")


def configured(**keys):
    return override_settings(COWSCORE=settings.COWSCORE | keys)


def sql(statement, *params):
    with connection.cursor() as cursor:
        cursor.execute(statement, params or None)
        return cursor.fetchall() if cursor.description else None


def parameters(function):
    """`1:name` can be given first or by name, `name` only by name. A new required one changes the first fact."""
    facts, required = [], []
    for number, each in enumerate(inspect.signature(function).parameters.values(), 1):
        forms = {each.POSITIONAL_ONLY: f"{number}:", each.KEYWORD_ONLY: each.name, each.VAR_POSITIONAL: "*args"}
        form = (forms | {each.VAR_KEYWORD: "**kwargs"}).get(each.kind, f"{number}:{each.name}")
        facts.append(form if each.default is each.empty else f"{form}={each.default!r}")
        if each.default is each.empty and not form.startswith("*"):
            required.append(each.name)
    return [f"requires {' '.join(required) or 'nothing'}", *facts]


def has(thing, names):
    return [name for name in names.split() if hasattr(thing, name)]


def new_session(**options):
    """A session that has created a label."""
    session = cowscore_django.open_session(**options)
    with cowscore_django.operation(session, "add a label"):
        resolve_name("evalsite.tracker.models.Label").objects.create(name=uuid4().hex[:12])
    return session


def control(method, path, body=None, key=None, prefix="/_cowscore/"):
    headers = {"Authorization": f"Bearer {key or settings.COWSCORE.get('API_KEY')}"}
    body = "" if body is None else json.dumps(body)
    return Client().generic(method, f"{prefix}api/{path}", body, "application/json", headers=headers)


def inside(session, method="GET", path="/api/states/", body=None, **headers):
    headers = TOKEN | {"X-Agent-Session-Id": str(getattr(session, "pk", session))} | headers
    return Client().generic(method, path, "" if body is None else json.dumps(body), "application/json", headers=headers)


@section
def functions():
    return {
        f"cowscore_django.{path}": [fact for fact in parameters(public(path)) if (path, fact) not in UNDOCUMENTED]
        for path in FUNCTIONS.split()
    }


@section
def errors():
    """Each class's code, status and public ancestors."""
    classes = {f"errors.{name}": public(f"errors.{name}") for name in ERRORS.split()}
    classes["promotion.Refused"] = public("promotion.Refused")
    bases = {path.split(".")[1]: cls for path, cls in classes.items()} | {"DatabaseError": django.db.DatabaseError}
    return {
        f"cowscore_django.{path}": [
            f"{cls.status} {cls.code}",
            *(f"is a {name}" for name, base in bases.items() if cls is not base and issubclass(cls, base)),
        ]
        for path, cls in classes.items()
    }


@section
def other_imports():
    """Plane is not installed here, so its own settings are a stand-in."""
    production = SimpleNamespace(INSTALLED_APPS=[], MIDDLEWARE=[], CORS_ALLOW_HEADERS=[])
    modules = {"plane": mock.Mock(), "plane.settings": mock.Mock(), "plane.settings.production": production}
    sys.modules.update(modules)
    plane = public("presets.plane.settings")
    site = resolve_name("django.contrib.admin.AdminSite")(name="other")
    public("admin.register")(site)
    audit = public("models.AuditEntry")
    return {
        "cowscore_django.presets.plane.settings": [
            f"PRESET={plane.COWSCORE['PRESET']}",
            f"first middleware {plane.MIDDLEWARE[0]}",
            *(f"installs {app}" for app in plane.INSTALLED_APPS if app == "cowscore_django"),
            *(f"allows {header}" for header in plane.CORS_ALLOW_HEADERS),
        ],
        "cowscore_django.admin.register": sorted(model._meta.label_lower for model in site._registry),
        "cowscore_django.models.AuditEntry": [audit._meta.label, *has(audit, "objects at event agent")],
    }


@section
def commands():
    """Each verb's positional arguments, flags, defaults and choices. `=` marks a flag that takes a value."""
    parser = load_command_class("cowscore_django", "cowscore").create_parser("manage.py", "cowscore")
    [verbs] = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    found = {}
    for verb, parser in verbs.choices.items():
        actions = [action for action in parser._actions if action.dest != "help"]
        positional = [action for action in actions if not action.option_strings]
        flags = sorted(action.option_strings[0] for action in actions if action.required and action.option_strings)
        least = sum(action.nargs not in ("?", "*") for action in positional)
        found[verb] = facts = [" ".join([f"requires {least} positional", *flags])]
        facts += [f"takes {'many' if a.nargs in ('*', '+') else 'one'} at {n}" for n, a in enumerate(positional, 1)]
        for action in actions:
            for flag in action.option_strings:
                facts.append(flag if action.nargs == 0 else f"{flag}=")
                if action.nargs != 0 and action.default:
                    facts.append(f"{flag}={action.default}")
                facts += [f"{flag} {choice}" for choice in action.choices or ()]
                if isinstance(action, argparse._AppendAction):
                    facts.append(f"{flag} repeats")
    return found


@section
def celery_tasks():
    """Hosts route by these names, and messages with these arguments may be waiting in a broker."""
    app = resolve_name("evalsite.celery.app")
    app.loader.import_default_modules()
    return {name: parameters(task.run) for name, task in sorted(app.tasks.items()) if name.startswith("cowscore.")}


def check_ids(value=None, **others):
    with override_settings(COWSCORE=value if value is not None else {}, **others):
        ours = [check for check in checks.registry.registry.get_checks() if check.__module__.startswith("cowscore")]
        found = [problem for check in ours for problem in check(app_configs=None, databases=None)]
    return sorted({problem.id for problem in found if str(problem.id).startswith("cowscore.")})


@section
def settings_keys():
    """The system checks accept a documented value for each key, and the manual gives the same default."""
    rule = {"name": "n", "model": "tracker.Issue", "actions": ["update"], "fields": ["title"], "rows_over": 1}
    function = "tests.release.host.scoring.requests"
    model = {"model": "m", "model_url": "http://127.0.0.1", "max_calls": 5, "schema": "/s/", "system_prompt": "p"}
    examples = {
        "ENABLED": False,
        "API_KEY": "a-key-for-this-test-and-no-other",
        "URL_PREFIX": "/api/_cowscore/",
        "DATABASE": {"HOST": "h", "PORT": 1, "NAME": "n", "USER": "u", "PASSWORD": "p", "OPTIONS": {}, "DIRECT": True},
        "HOLD_SECONDS": 0,
        "POOL_SIZE": 2,
        "LIMITS": {"rows": 1, "operations": 1, "megabytes": 1, "hours": 1},
        "REQUIRE_SESSION": function,
        **{key: ["tracker.Label", "tracker.Issue.title", "*.color"] for key in ("IGNORE", "TRANSIENT", "REDACT")},
        "SOFT_DELETE": ["tracker.Issue.deleted_at"],
        "EFFECTS": {"tasks": {"a.*": "hold", "b": "drop", "c": "run"}, "http_allow": ["*.example.com", "a:9200"]},
        "POLICIES": [
            *(rule | {"name": then, "reason": "r", "then": then} for then in ("reject", "confirm", "flag", "allow")),
            function,
        ],
        "UNIQUE": {"tracker.Issue": [["project", "number"]]},
        "PROMOTION_CHECKS": [function],
        "AUTO_PROMOTE": ["bot"],
        "COMPARATORS": {"tracker.Issue.estimate": function},
        "SCORERS": {"requests": function},
        "WEIGHTS": {"tracker.Issue": 50},
        "AGENTS": {
            "a": "true",
            "b": {"command": "true", "headers": ["A: b"], "base_url": "http://127.0.0.1"},
            "c": {"callable": "tests.release.agent.obey"},
            "d": model,
        },
    }
    found = {key: check_ids({key: value}) or ["accepted"] for key, value in examples.items()}
    found["PRESET"] = [id for id in check_ids({"PRESET": "plane"}) if id < "cowscore.E004"] or ["accepted"]
    manual = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    for key, default in re.findall(r"^\| `(HOLD_SECONDS|POOL_SIZE)` \| `(\d+)` \|", manual, re.MULTILINE):
        found[key].append(f"documented default {default}")
    return found


@section
def system_checks():
    """Hosts silence checks by id."""
    ours, *others = settings.MIDDLEWARE
    return {
        "no dict": check_ids([]),
        "unknown key": check_ids({"NOTHING": 1}),
        "bad value": check_ids({"POOL_SIZE": "many"}),
        "selects nothing": check_ids({"IGNORE": ["tracker.Nothing"]}),
        "does not import": check_ids({"REQUIRE_SESSION": "tests.release.nothing"}),
        "no middleware": check_ids(MIDDLEWARE=others),
        "middleware not first": check_ids(MIDDLEWARE=[*others, ours]),
        "rule's shape": check_ids({"POLICIES": [{"then": "nothing"}]}),
        "rule's model": check_ids({"POLICIES": [{"model": "tracker.Nothing", "then": "flag"}]}),
        "rule's field": check_ids({"POLICIES": [{"model": "tracker.Issue", "fields": ["no"], "then": "flag"}]}),
    }


@functools.cache
def plain_run():
    run = ["run", "--label", "probe", "--agent", "tests.release.agent.obey", "--tag", "scripted", *stage.LOGIN]
    return json.loads(cowscore(*run, "--base-url", server_url(), "--json"))


@section
def defaults():
    """How a host with an empty COWSCORE behaves. A limit is met by setting the session's count close to it."""

    def status_at(column, count):
        session = cowscore_django.open_session()
        sql(f"UPDATE cowscore_session SET {column} = %s WHERE id = %s", count, session.pk)
        return f"{inside(session, 'POST', '/api/labels/', {'name': uuid4().hex[:12]}).status_code} at {count}"

    key, trials = settings.COWSCORE["API_KEY"], plain_run()["trials"]
    [(timeout,)] = sql("SELECT timeout FROM cowscore_run WHERE label = 'probe'")
    with override_settings(COWSCORE={}):
        session = cowscore_django.open_session()
        [(life,)] = sql("SELECT expires_at - created_at FROM cowscore_session WHERE id = %s", session.pk)
        return {
            "ENABLED": [f"a session answers {inside(session).status_code}"],
            "API_KEY": [f"the API answers {control('POST', 'sessions', {}, key).status_code}"],
            "REQUIRE_SESSION": [f"no session answers {Client().get('/api/states/', headers=TOKEN).status_code}"],
            "LIMITS hours": [str(round(life.total_seconds() / 3600))],
            "LIMITS rows": [status_at("change_count", count) for count in (9_999, 10_000)],
            "LIMITS operations": [status_at("operation_count", count) for count in (1_999, 2_000)],
            "LIMITS megabytes": [status_at("byte_count", count) for count in (99_000_000, 105_000_000)],
            "cowscore run": [f"{trials} trial", f"timeout {timeout:g}"],
        }


def always(request):
    return True


@section
def http():
    """Routes, headers and refusals, under the default URL_PREFIX."""

    def answer(response):
        facts = [f"status {response.status_code}"]
        facts += [f"header {name}" for name in ("X-Agent-Session-Id",) if name in response]
        if "X-Cowscore-Error" in response:
            facts += [f"X-Cowscore-Error {response['X-Cowscore-Error']}", f"error {response.json()['error']}"]
            facts += [f"key {key}" for key in response.json()]
        return facts

    opened = control("POST", "sessions", {"task": "release-by-recording", "role": "agent", "agent": "probe"})
    id = opened.json()["id"]
    responses = {
        "POST /_cowscore/api/sessions": opened,
        "X-Agent-Session-Id": inside(id, **{"X-Operation-Id": "mine"}),
        "/_cowscore/s/<id>/": Client().get(f"/_cowscore/s/{id}/api/states/", headers=TOKEN),
        "GET /_cowscore/api/sessions/<id>": (got := control("GET", f"sessions/{id}")),
        "a policy rejects": inside(id, "POST", "/api/issues/bulk-delete/", {"ids": [11, 12, 13, 14, 15, 16]}),
        "our API in a session": inside(id, path=f"/_cowscore/api/sessions/{id}"),
        "POST /_cowscore/api/sessions/<id>/finish": control("POST", f"sessions/{id}/finish", {"answer": "Done."}),
        "a closed session": inside(id),
        "a malformed id": inside("nothing"),
        "an unknown session": inside(uuid4()),
        "an unknown task": control("POST", "sessions", {"task": "nothing"}),
        "a wrong key": control("GET", f"sessions/{id}", key="wrong"),
    }
    with configured(ENABLED=False):
        responses["ENABLED is false"] = inside(id)
    with configured(REQUIRE_SESSION="__main__.always"):
        responses["REQUIRE_SESSION"] = Client().get("/api/states/", headers=TOKEN)
    with configured(URL_PREFIX="/elsewhere/"):
        responses["URL_PREFIX"] = control("GET", f"sessions/{id}", prefix="/elsewhere/")
    found = {name: answer(response) for name, response in responses.items()}
    return found | {"X-Operation-Id": [f"label {got.json()['operations'][0]['label']}"]}


@section
def permissions():
    found = sql(
        "SELECT codename FROM auth_permission JOIN django_content_type t ON t.id = content_type_id"
        " WHERE app_label = 'cowscore' AND codename = ANY(%s) ORDER BY 1",
        [f"{verb}_{model}" for verb in ("view", "delete") for model in ("session", "task", "run")]
        + ["change_reference", "promote_session", "view_auditentry"],
    )
    return {"cowscore": [name for (name,) in found]}


@section
def signals():
    found = {}

    def receiver(signal, sender, **arguments):
        found[names[signal]] = sorted(arguments)

    names = {public(f"signals.{name}"): f"cowscore_django.signals.{name}" for name in SIGNALS.split()}
    for signal in names:
        signal.connect(receiver)
    session = new_session(task="release-by-recording")
    cowscore_django.finish_session(session)
    cowscore_django.promote_session(session)
    return found


def rule(operation):
    seen["a rule's operation"] = has(operation, "changes effects method path label number actor session_id session")
    seen["a rule's change"] = has(operation.changes[0], "model table action key before after")


def promotion_check(promotion):
    seen["a check's promotion"] = has(promotion, "changes session operations dry_run")
    seen["a check's change"] = has(promotion.changes[0], "model table action key before after")


@section
def objects():
    """The documented attributes of what the functions return, and of what the host's hooks are given."""
    with configured(POLICIES=["__main__.rule"], PROMOTION_CHECKS=["__main__.promotion_check"]):
        session = new_session(task="release-by-recording")
        cowscore_django.finish_session(session.pk)
        score = cowscore_django.score_session(session.pk)
        result = cowscore_django.promote_session(session.pk, dry_run=True)
    try:
        cowscore_django.promote_session(conflicting_session())
    except public("promotion.Refused") as refused:
        seen["Refused.promotion"] = has(refused.promotion, "conflicts missing")
    figures = "passed overall structure content precision recall f1 efficiency matched missing extra wrong"
    return seen | {
        "session": has(session, "pk id status operation_count"),
        "score": has(score, f"{figures} first_wrong feedback"),
        "promotion": has(result, "operations status summary changes effects remaining unreleased"),
    }


def conflicting_session():
    session = cowscore_django.open_session()
    inside(session, "PATCH", "/api/labels/1/", {"name": uuid4().hex[:12]})
    cowscore_django.finish_session(session)
    sql("UPDATE tracker_label SET name = %s WHERE id = 1", uuid4().hex[:12])
    return session.pk


@section
def pytest_fixtures():
    [plugin] = [entry.load() for entry in entry_points(group="pytest11") if entry.value.startswith("cowscore_django")]
    fixture = inspect.unwrap(plugin.cowscore_run)
    given = {"live_server": SimpleNamespace(url=server_url())}
    run = fixture(**{name: given.get(name) for name in inspect.signature(fixture).parameters})
    result = run(agent.obey, "release-in-a-run", load=stage.HERE / "tasks.yaml", headers=TOKEN)
    return {
        "cowscore_run": [fact for fact in parameters(run) if not fact.startswith("base_url")],
        "cowscore_run's result": has(result, "trials passed errors pass_rate overall"),
    }


def keys(name, document, found):
    """`name.a[].b` lists the keys of each `b` in the list `a`."""
    if isinstance(document, list):
        for item in document:
            keys(f"{name}[]", item, found)
    elif isinstance(document, dict):
        for key, value in document.items():
            found[name][key] = None
            if key not in OPAQUE and not (key == "errors" and name.endswith("endpoints[]")):  # keyed by sentence
                keys(f"{name}.{key}", value, found)


@section
def json_keys():
    """Last, since it ends by uninstalling."""
    found = defaultdict(dict)

    def ask(name, *arguments, status=0):
        document = json.loads(cowscore(*arguments, "--json", status=status))
        keys(name, document, found)
        return document

    for name in ("fails-expectation", "fails-reference", "waiting"):
        keys("session", control("GET", f"sessions/{IDS[name]}").json(), found)
    for name, arguments in {
        "load": [stage.HERE / "tasks.yaml"],
        "check": ["release-by-recording", "release-by-expectation"],
        "list": [],
        "score": [IDS["fails-reference"]],
        "adopt": [IDS["passes-reference"]],
        "adopt --draft": [IDS["passes-reference"]],
        "adopt --retire": [IDS["passes-reference"]],
        "promote --dry-run": [IDS["waiting"], "--by", "Rosa"],
        "report": ["bad"],
        "compare": ["good", "bad"],
        "doctor": [],
        "prune --dry-run": [],
    }.items():
        ask(name, *name.split(), *arguments)
    Path("empty.yaml").write_text("tasks: [{slug: empty, prompt: Do nothing.}]")
    cowscore("load", "empty.yaml")
    ask("check", "check", "empty", status=1)
    ask("a refused promotion", "promote", conflicting_session(), status=1)
    ask("a refused command", "show", uuid4(), status=1)
    opened = ask("open", "open")["id"]
    for verb in ("show", "finish", "discard"):
        ask(verb, verb, opened)

    keys("run", plain_run(), found)
    for per in ("trial", "operation"):
        export = ["report", "probe", "--per", per, "--format"]
        keys(f"{per}.jsonl", row := json.loads(cowscore(*export, "jsonl").splitlines()[0]), found)
        found[f"{per}.csv"] = next(csv.reader(io.StringIO(cowscore(*export, "csv").removeprefix("\ufeff"))))
        if per == "trial":
            found["an agent's environment"] = row["answer"].split()

    admin = Client()
    admin.force_login(resolve_name("django.contrib.auth.models.User").objects.get(username="admin"))
    lines, table = (admin.get(f"/admin/cowscore/auditentry/export.{kind}").getvalue() for kind in ("jsonl", "csv"))
    keys("audit.jsonl", [json.loads(line) for line in lines.splitlines()], found)
    found["audit.csv"] = next(csv.reader(io.StringIO(table.decode("utf-8-sig"))))

    found["schema"] = sorted(set(property_names(json.loads(cowscore("schema")))))
    ask("uninstall", "uninstall", "--keep-journal", "--noinput")
    return {name: list(names) for name, names in found.items()}


def property_names(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from property_names(part)


@functools.cache
def server_url():
    """The host, served on loopback by a thread of this process."""
    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.set_app(get_wsgi_application())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def main(path):
    django.setup()
    # The dump has the old release's permissions. Without them, `migrate` makes those of today's code.
    sql(
        "DELETE FROM auth_permission WHERE content_type_id IN"
        " (SELECT id FROM django_content_type WHERE app_label = 'cowscore')"
    )
    call_command("migrate", verbosity=0)
    found = {}
    for function in SECTIONS:
        try:
            found[function.__name__] = function()
        except Exception:  # this section's test fails with the traceback, and the others still run
            found[function.__name__] = traceback.format_exc()
    Path(path).write_text(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1])
