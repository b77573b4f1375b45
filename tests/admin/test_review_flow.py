"""The review flow in Chromium, on a phone and on a desk, with mail through a real SMTP server."""

import uuid

import pytest
from playwright.sync_api import expect

from cowscore_django.models import AuditEntry, Release
from devtools.services.processes import wait_until
from evalsite.tracker.models import Issue, State
from tests.admin.reviewing import QUEUE, fits, grant, press
from tests.promotion.helpers import edit, issue, new_issue
from tests.support.listeners import smtp_listener

pytestmark = pytest.mark.usefixtures("db", "restore_seed")

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def smtp():
    with smtp_listener() as listener:
        yield listener
        listener.mode = "refuse"


@pytest.fixture(scope="module")
def host(module_launch, smtp):
    env = {"EVALSITE_EMAIL_URL": f"smtp://127.0.0.1:{smtp.port}", "EVALSITE_ATOMIC_REQUESTS": "1", "REDIS_URL": ""}
    return module_launch.server(env=env)


@pytest.fixture(params=[390, pytest.param(1280, marks=pytest.mark.slow)])
def page(request, new_page, host, smtp):
    smtp.mode, smtp.seen = "accept", []
    grant("promote_session", "view_auditentry")
    page = new_page("reviewer", host, viewport={"width": request.param, "height": 850})
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def triage(host):
    name = f"triage-{uuid.uuid4().hex[:4]}"
    session = host.control.open(agent=name, prompt=f"Triage the web backlog. {MARKUP}", requested_by="Dana Ortiz")
    agent = host.client(session=session)
    label = agent.post("/api/labels/", json={"name": MARKUP}).json()
    agent.patch("/api/issues/3/", json={"labels": [1, label["id"]], "assignees": [4]})
    agent.patch("/api/issues/5/", json={"state": 5, "assignees": [3]})
    agent.post("/api/issues/bulk-delete/", json={"ids": list(range(6, 20))})
    agent.delete("/api/issues/6/")
    agent.patch("/api/issues/12/", json={"assignees": [5]})
    agent.get("/api/issues/")
    host.control.finish(session, answer="I labelled and assigned two issues, closed one and deleted one.")
    return session, name


def test_from_the_queue_to_the_audit(page, host, smtp, unchanged):
    session, name = triage(host)
    edit(5, state_id=3)()
    with unchanged():
        page.goto(f"{QUEUE}?q={name}")
        row = page.locator("#result_list tbody tr")
        for text in (
            "by Dana Ortiz",
            "5 operations",
            "1 conflict",
            "changed to In Progress",
            "1 rejected 1 to confirm",
        ):
            expect(row).to_contain_text(text)
        fits(page, "queue")
        row.get_by_role("link").click()
        expect(page.locator("#asked")).to_contain_text(f"Asked by Dana Ortiz Triage the web backlog. {MARKUP}")
        expect(page.locator("#net")).to_contain_text(
            f"narrow screens: labels + {MARKUP} − design; assignees + designer"
        )
        expect(page.locator("#conflicts tbody tr > *")).to_have_text(["state", "Backlog", "Done", "In Progress"])
        expect(page.locator("#operation-4")).to_contain_text("no mass deletes")
        expect(page.locator("#operation-4 input")).to_have_count(0)
        fits(page, "conflict")

        page.fill("#comment", "Checked with support")
        press(page, "Leave out operation 3")
        page.uncheck("#tick-1")
        page.uncheck("#tick-6")
        expect(page.get_by_text("It is not ticked.")).to_be_visible()
        press(page, "Promote ticked")
        expect(page.locator("#promotion")).to_contain_text("Operation 2 needs operation 1")
        press(page, "Tick operation 1 too")
        expect(page.locator("#promotion")).to_contain_text("No conflict.")
        page.locator("#net > details > summary", has_text="narrow screens: labels").click()
        page.locator("#net summary", has_text="WEB-3 was assigned to you").click()
        expect(page.locator("#net pre")).to_be_visible()
        fits(page, "preview")

    smtp.mode = "refuse"
    press(page, "Promote ticked")
    expect(page.locator(".messagelist")).to_contain_text("Promoted operations 1, 2, 5")
    assert ({label.name for label in issue(3).labels.all()}, issue(5).state_id) == ({"bug", MARKUP}, 3)
    assert issue(6).deleted_at
    expect(page.locator("input[name=operations]:checked")).to_have_count(0)
    expect(page.locator("#decisions")).to_contain_text("Checked with support")
    expect(page.locator("#unsent")).to_contain_text("failed SMTPDataError (451)")
    fits(page, "refused-mail")
    smtp.mode = "accept"
    press(page, "Retry")
    assert [mail.rcpt_tos for mail in smtp.seen] == [["designer@example.com"]]

    smtp.mode = "hang"
    page.check("#tick-6")
    with page.expect_navigation(timeout=10_000):
        page.get_by_role("button", name="Promote ticked").dblclick()
    expect(page.locator("#unsent")).to_contain_text("being sent")
    expect(page.locator(".messagelist .error, #unsent button")).to_have_count(0)
    fits(page, "hanging-mail")
    smtp.mode = "accept"
    wait_until(lambda: not Release.objects.filter(session=session).exists(), "the mail to go")
    assert [mail.rcpt_tos for mail in smtp.seen[1:]] == [["tester@example.com"]]

    page.fill("#comment", "A person has triaged it")
    press(page, "Discard session")
    expect(page.locator(f"a[href*='{session}']")).to_have_count(0)
    entry = AuditEntry.objects.get(session_id=session, event="discarded")
    assert (entry.reviewer, entry.comment) == ("reviewer", "A person has triaged it")
    page.goto(f"{QUEUE}{session}/")
    expect(page.locator("#net .cow-effect-item .cow-badge")).to_have_text(["sent", "discarded, never sent", "sent"])
    fits(page, "decided")
    page.get_by_role("link", name="See every row and effect").click()
    expect(page.locator("#content")).to_contain_text("activity")
    fits(page, "everything")
    page.goto(f"/admin/cowscore/auditentry/?session_id={session}")
    fits(page, "audit")
    page.locator("#result_list tr", has_text="/api/issues/3/").first.get_by_role("link").click()
    expect(page.locator("#content pre")).to_contain_text("Footer links")
    fits(page, "audit-entry")


@pytest.mark.parametrize("page", [390], indirect=True)
def test_a_different_outcome_takes_a_second_yes_to_exactly_that_outcome(page, host, smtp, unchanged):
    session = host.control.open(agent="planner", prompt="Send WEB-5 to review, and file the follow-up.")
    agent = host.client(session=session)
    agent.patch("/api/issues/5/", json={"state": 4, "assignees": [4]})
    agent.post("/api/issues/", json={"project": 1, "title": "Follow-up", "state": 1})
    host.control.finish(session)
    page.goto(f"{QUEUE}{session}/")
    expect(page.locator("#promotion")).to_contain_text("runs the requests through the app again")

    new_issue("Filed meanwhile")()
    State.objects.filter(pk=4).update(closed=True)
    edit(5, title="Wish list count")()
    with unchanged():
        press(page, "Promote ticked")
        expect(page.locator("#conflicts tr", has_text="completed at").locator("td").first).to_have_text("null")
        expect(page.locator("#recomputed")).to_contain_text("number 21 → 22")
        fits(page, "differs")
        page.uncheck("#tick-2")
        expect(page.get_by_role("button", name="Promote the new outcome")).to_be_disabled()
        page.check("#tick-2")
    edit(5, title="Wish list total")()
    with unchanged():
        press(page, "Promote the new outcome")
    bodies = page.locator("#conflicts tr", has_text="body").locator("td")
    expect(bodies).to_have_text(["Wish list count is wrong until the page is reloaded", "Wish list total"])

    press(page, "Promote the new outcome")
    expect(page.locator(".messagelist")).to_contain_text("22, not 21")
    assert (bool(issue(5).completed_at), Issue.objects.get(title="Follow-up").number) == (True, 22)
    assert [b"Wish list total" in mail.content for mail in smtp.seen] == [True]
    first, second = AuditEntry.objects.filter(session_id=session, event="promoted").order_by("number")
    assert "Wish list total" in [effect["detail"].get("body") for effect in first.effects]
    assert second.headline.startswith("New issue Follow-up")  # not WEB-21, as it was in the session
    page.goto(f"{QUEUE}{session}/")
    page.locator("#net .cow-effect-item > summary").click()
    expect(page.locator("#net pre")).to_contain_text(["Wish list total", "until the page is reloaded"])
    fits(page, "accepted")
