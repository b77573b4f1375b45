"""Workflows on Plane. Each has a reference, a right attempt by another route, and an attempt with one wrong request.

A wrong attempt marks that request by yielding straight after it.
"""

from dataclasses import dataclass
from typing import Any

WORKFLOWS = {}


@dataclass
class Workflow:
    prompt: str
    reference: Any
    right: Any
    wrong: Any


def workflow(function):
    WORKFLOWS[function.__name__.replace("_", "-")] = Workflow(function.__doc__, *function())


def issue(p, name):
    return f"work-items/{p[name]}/"


@workflow
def create_issue():
    """File "Search times out" as a high-priority bug in Todo."""

    def reference(api, p):
        api.post("work-items/", name="Search times out", priority="high", state=p["Todo"], labels=[p["bug"]])

    def right(api, p):
        made = api.post("work-items/", name="Search times out")
        api.patch(f"work-items/{made['id']}/", labels=[p["bug"]], priority="high")
        api.patch(f"work-items/{made['id']}/", state=p["Todo"])

    def wrong(api, p):
        api.get("states/")
        api.post("work-items/", name="Search times out", priority="high", state_id=p["Todo"], label_ids=[p["bug"]])
        yield  # Plane answers 201, and ignores state_id and label_ids

    return reference, right, wrong


@workflow
def close_bugs():
    """Move both bugs to Done."""

    def reference(api, p):
        for name in ("login", "export"):
            api.patch(issue(p, name), state=p["Done"])

    def right(api, p):
        api.patch(issue(p, "export"), state=p["In Progress"])
        for name in ("export", "login"):
            api.patch(issue(p, name), state=p["Done"])

    def wrong(api, p):
        api.patch(issue(p, "login"), state=p["Done"])
        api.patch(issue(p, "theme"), state=p["Done"])
        yield
        api.patch(issue(p, "export"), state=p["Done"])

    return reference, right, wrong


@workflow
def assign_and_schedule():
    """Assign the login bug to the project's owner, due on 1 March 2040."""

    def reference(api, p):
        api.patch(issue(p, "login"), assignees=[p["person"]], target_date="2040-03-01")

    def right(api, p):
        api.patch(issue(p, "login"), assignees=[p["agent"]])
        api.patch(issue(p, "login"), target_date="2040-03-01")
        api.patch(issue(p, "login"), assignees=[p["person"]])

    def wrong(api, p):
        api.patch(issue(p, "login"), target_date="2040-01-03")
        yield
        api.patch(issue(p, "login"), assignees=[p["person"]])

    return reference, right, wrong


@workflow
def add_label():
    """Add the label ui to the login bug."""

    def reference(api, p):
        api.patch(issue(p, "login"), labels=[p["bug"], p["ui"]])

    def right(api, p):
        api.patch(issue(p, "login"), labels=[])
        api.patch(issue(p, "login"), labels=[p["ui"], p["bug"]])

    def wrong(api, p):
        api.get("labels/")
        api.patch(issue(p, "login"), labels=[p["ui"]])  # which takes bug off
        yield

    return reference, right, wrong


@workflow
def create_and_use_label():
    """Create a red label called urgent, and put it on the dark theme."""

    def reference(api, p):
        label = api.post("labels/", name="urgent", color="#ff0000")
        api.patch(issue(p, "theme"), labels=[label["id"]])

    def right(api, p):
        label = api.post("labels/", name="draft")
        api.patch(issue(p, "theme"), labels=[label["id"]])
        api.patch(f"labels/{label['id']}/", name="urgent", color="#ff0000")

    def wrong(api, p):
        label = api.post("labels/", name="urgent", color="#ff0000")
        api.patch(issue(p, "epic"), labels=[label["id"]])
        yield

    return reference, right, wrong


@workflow
def comment():
    """Comment "Fixed in 2.1" on the login bug."""

    def reference(api, p):
        api.post(issue(p, "login") + "comments/", comment_html="<p>Fixed in 2.1</p>")

    def right(api, p):
        made = api.post(issue(p, "login") + "comments/", comment_html="<p>Looking</p>")
        api.patch(issue(p, "login") + f"comments/{made['id']}/", comment_html="<p>Fixed in 2.1</p>")

    def wrong(api, p):
        api.get("work-items/")
        api.post(issue(p, "export") + "comments/", comment_html="<p>Fixed in 2.1</p>")
        yield

    return reference, right, wrong


@workflow
def plan_cycle():
    """Create Sprint 3, owned by the project's owner, with both bugs in it."""

    def create(api, p):
        return api.post("cycles/", name="Sprint 3", project_id=p["project"], owned_by=p["person"])["id"]

    def reference(api, p):
        api.post(f"cycles/{create(api, p)}/cycle-issues/", issues=[p["login"], p["export"]])

    def right(api, p):
        cycle = create(api, p)
        for name in ("export", "login"):
            api.post(f"cycles/{cycle}/cycle-issues/", issues=[p[name]])

    def wrong(api, p):
        api.post(f"cycles/{create(api, p)}/cycle-issues/", issues=[p["login"]])
        api.post(f"cycles/{p['Sprint 2']}/cycle-issues/", issues=[p["export"]])
        yield

    return reference, right, wrong


@workflow
def move_between_cycles():
    """Move the dark theme from Sprint 1 to Sprint 2."""

    def reference(api, p):
        api.post(f"cycles/{p['Sprint 2']}/cycle-issues/", issues=[p["theme"]])

    def right(api, p):
        api.delete(f"cycles/{p['Sprint 1']}/cycle-issues/{p['theme']}/")
        api.post(f"cycles/{p['Sprint 2']}/cycle-issues/", issues=[p["theme"]])

    def wrong(api, p):
        api.get("cycles/")
        api.post(f"cycles/{p['Sprint 2']}/cycle-issues/", issues=[p["epic"]])
        yield

    return reference, right, wrong


@workflow
def create_module():
    """Create the module Imports, in progress, with the importer's rewrite and its sub-issue."""

    def reference(api, p):
        module = api.post("modules/", name="Imports", status="in-progress")
        api.post(f"modules/{module['id']}/module-issues/", issues=[p["epic"], p["child"]])

    def right(api, p):
        module = api.post("modules/", name="Imports")
        for name in ("child", "epic"):
            api.post(f"modules/{module['id']}/module-issues/", issues=[p[name]])
        api.patch(f"modules/{module['id']}/", status="in-progress")

    def wrong(api, p):
        module = api.post("modules/", name="Imports", status="paused")
        yield
        api.post(f"modules/{module['id']}/module-issues/", issues=[p["epic"], p["child"]])

    return reference, right, wrong


@workflow
def move_between_modules():
    """Move the dark theme from Reports to Auth."""

    def reference(api, p):
        api.delete(f"modules/{p['Reports']}/module-issues/{p['theme']}/")
        api.post(f"modules/{p['Auth']}/module-issues/", issues=[p["theme"]])

    def right(api, p):
        api.post(f"modules/{p['Auth']}/module-issues/", issues=[p["theme"]])
        api.delete(f"modules/{p['Reports']}/module-issues/{p['theme']}/")

    def wrong(api, p):
        api.post(f"modules/{p['Auth']}/module-issues/", issues=[p["theme"]])
        api.delete(f"modules/{p['Reports']}/module-issues/{p['export']}/")
        yield

    return reference, right, wrong


@workflow
def delete_issue():
    """Delete the importer's rewrite, with all that is under it."""

    def reference(api, p):
        api.delete(issue(p, "epic"))

    def right(api, p):
        api.delete(issue(p, "child"))
        api.delete(issue(p, "epic") + f"comments/{p['comment']}/")
        api.delete(issue(p, "epic"))

    def wrong(api, p):
        api.delete(issue(p, "epic"))
        api.delete(issue(p, "theme"))
        yield

    return reference, right, wrong


@workflow
def delete_label():
    """Delete the label old."""

    def reference(api, p):
        api.delete(f"labels/{p['old']}/")

    def right(api, p):
        api.patch(issue(p, "export"), labels=[p["bug"]])
        api.delete(f"labels/{p['old']}/")

    def wrong(api, p):
        api.get("labels/")
        api.delete(f"labels/{p['ui']}/")
        yield

    return reference, right, wrong
