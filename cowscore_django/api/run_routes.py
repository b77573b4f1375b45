"""The control API's routes for the console script: runs, their trials, and reports."""

import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest

from cowscore_django.api.bodies import FLAG, HEADERS, OBJECT, TEXT, TEXTS, between, read
from cowscore_django.errors import BadRequest
from cowscore_django.models import Run, Trial
from cowscore_django.models.ids import session_id_of
from cowscore_django.redaction import Masker
from cowscore_django.transport.target import Target

if TYPE_CHECKING:
    from cowscore_django.output import Output
    from cowscore_django.runs.reports.views import Shown
    from cowscore_django.runs.runner.remote import Claim

Json = dict[str, Any]

_FORMATS = ("table", "csv", "jsonl", "html", "junit", "markdown")


def start(request: HttpRequest) -> Json:
    """Create a run, or resume one."""
    from cowscore_django.runs.agents.definitions import Description
    from cowscore_django.runs.runner import plans

    texts, lists = ("label", "agent_kind", "agent", "base_url"), ("header_names", "tasks", "tags")
    numbers = {"trials": between(1, 1000, int), "timeout": between(0.01, 86400, int, float)}
    kinds = {
        **dict.fromkeys(texts, TEXT),
        **dict.fromkeys(lists, TEXTS),
        **numbers,
        "resume": FLAG,
        "retry_errors": FLAG,
    }
    body, masker = read(request, *texts, **kinds), Masker()
    if not (body["label"].strip() and len(body["label"]) <= 200 and body["label"].isprintable()):
        raise BadRequest("The label must be 1 to 200 printable characters.")
    if body["agent_kind"] not in ("command", "callable", "model"):
        raise BadRequest("The agent's kind is command, callable or model.")
    names, address = list(map(masker.text, body.get("header_names", ()))), Target.parse(body["base_url"]).url
    described = Description(body["agent_kind"], masker.text(body["agent"]), "", address, names)
    plan = plans.Plan(body["label"], *(body.get(name) for name in ("tasks", "tags", "trials", "timeout")))
    run = plans.existing(plan.label, described, body.get("resume") or body.get("retry_errors"))
    run = plans.start(run, plan, described, bool(body.get("retry_errors")))
    waiting = run.trials.filter(status__in=(Trial.Status.PENDING, Trial.Status.RUNNING))
    slugs = sorted(set(waiting.values_list("task__slug", flat=True)))
    return {"id": run.pk, "timeout": run.timeout, "tasks": slugs, "warnings": plans.warnings()}


def prepare(request: HttpRequest, id: str) -> Json:
    from cowscore_django import suites
    from cowscore_django.runs.runner import scheduler

    body = read(request, "task", task=TEXT, headers=HEADERS)
    scheduler.replay_one(_run(id), suites.get_task(body["task"]), Target.from_values(None, body.get("headers")))
    return {}


def next_trial(request: HttpRequest, id: str) -> Json:
    from cowscore_django.runs.runner import remote

    body = read(request, headers=HEADERS, worker=TEXT)
    return remote.next_trial(_run(id), body.get("headers", {}), body.get("worker", "remote"))


def renew(request: HttpRequest, id: str) -> Json:
    from cowscore_django.runs.runner import claims

    claim = _claim(id, read(request, "ticket", ticket=TEXT))
    return {"held": claims.renew(claim.trial, claim.ticket)}


def release(request: HttpRequest, id: str) -> Json:
    from cowscore_django.runs.runner import claims

    claim = _claim(id, read(request, "ticket", ticket=TEXT))
    claims.reset(claims.held(claim.trial, claim.ticket))
    return {}


def record(request: HttpRequest, id: str) -> Json:
    from cowscore_django.runs.runner import remote

    body = read(request, "ticket", "fields", ticket=TEXT, answer=TEXT, fields=OBJECT, escaped=FLAG)
    return remote.record(_claim(id, body), body.get("answer", ""), body["fields"], body.get("escaped", False))


def report(request: HttpRequest) -> Json:
    from cowscore_django.runs.reports import views

    asked = request.GET
    per, most = "operation" if asked.get("per") == "operation" else "trial", 3 if "brief" in asked else 10
    return _shown(request, lambda format, out: views.report(asked.get("label", ""), format, per, out, most))


def compare(request: HttpRequest) -> Json:
    from cowscore_django.runs.reports import views

    a, b = request.GET.get("a", ""), request.GET.get("b", "")
    return _shown(request, lambda format, out: views.compare(a, b, format, out))


def _shown(request: HttpRequest, view: Callable[[str, "Output"], "Shown"]) -> Json:
    """`text` is the table, or the file."""
    from cowscore_django.output import Output

    text, format, width = io.StringIO(), request.GET.get("format", "table"), request.GET.get("width", "")
    if format not in _FORMATS:
        raise BadRequest(f"The format is one of {', '.join(_FORMATS)}.")
    out = Output(text, text, as_json=False)
    if width.isdecimal():
        out.console.width = max(40, int(width[:3]))
    document, parts = view(format, out)
    return {"json": document, "text": text.getvalue() + "".join(parts)}


def _run(id: str) -> Run:
    from cowscore_django.runs.reports.results import UnknownRun

    if run := Run.objects.filter(pk=int(id)).first():
        return run
    raise UnknownRun("The run has been deleted.")


def _claim(id: str, body: Json) -> "Claim":
    from cowscore_django.runs.runner.remote import Claim

    return Claim(int(id), session_id_of(body["ticket"]))
