"""The review flow in Chromium, and who can reach it."""

import httpx
import pytest
from django.contrib.auth.models import Permission, User
from playwright.sync_api import expect

from cowscore_django import finish_session, open_session, operation
from cowscore_django.models import AuditEntry, Session, Task
from evalsite.tracker.models import Label
from tests.promotion.helpers import edit, finished, issue
from tests.support.browser import log_in

pytestmark = pytest.mark.usefixtures("db", "restore_seed")

QUEUE = "/admin/cowscore/review/"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def session(server):
    session = server.control.open(agent="triage-bot")
    agent = server.client(session=session)
    label = agent.post("/api/labels/", json={"name": MARKUP}).json()
    agent.patch("/api/issues/3/", json={"labels": [label["id"]], "assignees": [4]})
    agent.patch("/api/issues/5/", json={"priority": "high"})
    agent.post("/api/issues/bulk-delete/", json={"ids": list(range(6, 20))})
    agent.delete("/api/issues/6/")
    agent.get("/api/issues/")
    server.control.finish(session)
    return session


def grant(*codenames):
    User.objects.get(username="reviewer").user_permissions.set(Permission.objects.filter(codename__in=codenames))


def test_a_nul_in_the_queues_filter_is_no_crash(session, staff):
    assert staff().get(QUEUE, {"agent": "triage\0"}).status_code == 200


def test_preview_promote_in_steps_and_discard_the_rest(session, new_page, unchanged):
    grant("promote_session")
    edit(5, priority="urgent")()
    page = new_page("reviewer")
    page.goto("/admin/")
    page.get_by_role("link", name="Review queue").click()
    row = page.locator("tr", has=page.locator(f"a[href*='{session}']"))
    expect(row).to_contain_text("4 operations")
    expect(row).to_contain_text("1 rejected 1 to confirm")
    row.get_by_role("link").click()
    expect(page.locator("#operation-1")).to_contain_text(MARKUP)
    expect(page.locator("#operation-4")).to_contain_text("no mass deletes")
    expect(page.locator("#operation-4 input")).to_have_count(0)

    with unchanged():
        page.uncheck("#tick-1")
        expect(page.get_by_text("It is not ticked.")).to_be_visible()
        page.get_by_role("button", name="Promote ticked").click()
        expect(page.locator("#promotion")).to_contain_text("Operation 2 needs operation 1")
        page.check("#tick-1")
        page.fill("#comment", "Checked with support")
        page.get_by_role("button", name="Preview").click()
        expect(page.locator("#conflicts td")).to_contain_text(
            ["3", "Issue (id=5)", "priority", "low", "high", "urgent"]
        )
        page.uncheck("#tick-3")
        page.get_by_role("button", name="Preview").click()
        expect(page.locator("#promotion")).to_contain_text("No conflict.")
        expect(page.locator("#promotion")).to_contain_text("Releases email")

    page.get_by_role("button", name="Promote ticked").click()
    expect(page.locator(".messagelist")).to_contain_text("Promoted operations 1, 2, 5")
    assert ([label.name for label in issue(3).labels.all()], issue(5).priority) == ([MARKUP], "urgent")
    assert issue(6).deleted_at
    expect(page.locator("#decisions")).to_contain_text("Checked with support")

    page.fill("#comment", "A person has triaged it")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Discard session").click()
    expect(page.locator(".messagelist")).to_contain_text("Discarded")
    expect(page.locator(f"a[href*='{session}']")).to_have_count(0)
    entry = AuditEntry.objects.get(session_id=session, event="discarded")
    assert (entry.reviewer, entry.comment) == ("reviewer", "A person has triaged it")


def browser_for(server, user):
    token = "t" * 32
    return server.client(None, cookies={"sessionid": log_in(server, user), "csrftoken": token}), token


def test_it_takes_the_permission_a_post_and_the_csrf_token_and_never_a_session(server, unchanged):
    session = finished(lambda: Label.objects.create(name="stale"))
    address = f"{QUEUE}{session.pk}/"
    grant("view_session", "change_session", "delete_session", "view_auditentry")
    (staff, _), (admin, token) = browser_for(server, "reviewer"), browser_for(server, "admin")
    form = {"action": "promote", "operations": "1", "csrfmiddlewaretoken": token}
    agents = server.control.open()
    with unchanged():
        assert httpx.post(server.url + address, data=form).status_code in (302, 403)
        assert [staff.get(QUEUE).status_code, staff.get(address).status_code] == [403, 403]
        assert staff.post(address, data=form).status_code == 403
        assert admin.get(address, params=form).status_code == 200
        assert admin.post(address, data={**form, "csrfmiddlewaretoken": ""}).status_code == 403
        for response in (
            admin.post(address, data=form, headers={"X-Agent-Session-Id": agents}),
            admin.post(f"/_cowscore/s/{agents}{address}", data=form),
            admin.get(QUEUE, headers={"X-Agent-Session-Id": agents}),
        ):
            assert (response.status_code, response.headers["X-Cowscore-Error"]) == (403, "off_limits")
        for bad, words in [({"operations": "x"}, "Tick at least one"), ({"comment": "x" * 2001}, "the limit is 2000")]:
            assert words in admin.post(address, data=form | bad).text
    assert admin.post(address, data=form).status_code == 302
    assert "already promoted" in admin.post(address, data=form).text
    assert Label.objects.filter(name="stale").count() == 1


def test_a_reference_is_not_in_the_queue_and_takes_a_tick_of_its_own(server):
    task = Task.objects.create(slug="reviewed-reference", prompt="Anything")
    session = finished(edit(3, title="Reference"), task=task.slug, role="reference")
    admin, token = browser_for(server, "admin")
    form = {"action": "promote", "operations": "1", "csrfmiddlewaretoken": token}
    assert str(session.pk) not in admin.get(QUEUE).text
    assert "not work for the real data" in admin.post(f"{QUEUE}{session.pk}/", data=form).text
    assert issue(3).title != "Reference"
    admin.post(f"{QUEUE}{session.pk}/", data=form | {"force": "1"})
    assert (issue(3).title, Session.objects.get(pk=session.pk).status) == ("Reference", "promoted")


def test_a_long_session_shows_fewer_rows_of_each_operation_and_links_to_the_rest(server):
    session = open_session()
    for number in range(60):
        with operation(session):
            Label.objects.bulk_create(Label(name=f"label {number}-{n}") for n in range(5))
    finish_session(session)
    grant("promote_session", "view_session")
    page = browser_for(server, "reviewer")[0].get(f"{QUEUE}{session.pk}/").text
    assert [page.count(text) for text in ('name="operations"', "<details class", "And 2 more rows")] == [60, 180, 60]
