"""The review pages over HTTP: who can reach them, what they show, and forms that come too late."""

import html
import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from django.contrib.auth.models import User
from django.core import mail
from django.test import Client
from django.utils import timezone

from cowscore_django import open_session, operation
from cowscore_django.errors import Busy, Disabled
from cowscore_django.models import AuditEntry, Review, Session, Task
from cowscore_django.promotion import previews
from evalsite.tracker.models import Comment, Label
from tests.admin.reviewing import QUEUE, grant
from tests.promotion.helpers import edit, finished, issue, new_issue
from tests.support.browser import log_in

pytestmark = pytest.mark.usefixtures("db", "restore_seed")


@pytest.fixture
def admin(server):
    return browser_for(server, "admin")[0]


def test_a_nul_in_the_queues_filter_is_no_crash(admin):
    finished(edit(3, title="Waits"))
    assert [admin.get(QUEUE, params={name: "triage\0"}).status_code for name in ("agent", "q")] == [400, 400]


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
        assert {staff.get(each).status_code for each in (QUEUE, address, f"{address}all/")} == {403}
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
    assert "You have already promoted" in admin.post(address, data=form, follow_redirects=True).text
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


def words(response):
    assert response.status_code == 200
    text = response.content.decode()
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", text[text.index('id="content"') :])).split())


def test_every_row_and_the_whole_of_a_mail_can_be_seen_with_the_one_permission(server):
    def announce():
        Label.objects.bulk_create(Label(name=f"label {n}") for n in range(32))
        link = '<a href="https://example.com/reset?token=0a1b2c3d4e5f6a7b8c9d0e1f">'
        markup = f"<script>alert(1)</script>{link}{'<p>Filler.</p>' * 1000}<b>The end of the HTML</b>"
        mail.send_mail("News", f"{'Filler. ' * 1000}The end of the text", None, ["a@example.com"], html_message=markup)

    grant("promote_session")
    address, (client, _) = f"{QUEUE}{finished(announce).pk}/", browser_for(server, "reviewer")
    page = client.get(address)
    assert "It also creates 20 labels." in words(page)
    assert "The end of the text" in words(page)
    assert "<b>The end of the HTML</b>" in words(page)
    assert not re.search(rb"<script>alert|0a1b2c3d4e5f", page.content)
    rows = "".join(words(client.get(f"{address}all/", params={"page": number})) for number in (1, 2))
    assert set(re.findall(r"insert label label (\d+)", rows)) == set(map(str, range(32)))


def add_comment():
    Comment.objects.create(issue_id=3, body="Still happens")


CONFLICTS = {
    "two fields": (
        edit(3, state_id=2, priority="high"),
        edit(3, state_id=3, priority="urgent"),
        "priorityLowHighUrgentstateBacklogTodoIn Progress To let the agent’s change through",
    ),
    "gone": (
        edit(3, priority="high"),
        edit(3, deleted_at=timezone.now()),
        "Issue “WEB-3 Footer links overlap on narrow screens” has been deleted in production. If the app can restore",
    ),
    "a lost parent": (
        lambda: issue(3).labels.add(8),
        lambda: Label.objects.get(pk=8).delete(),
        "refers to the label “old”, which has been deleted in production.",
    ),
    "referenced": (edit(3, deleted_at=timezone.now()), add_comment, "comment “Still happens” refers to it"),
    "unique": (new_issue("Ours"), new_issue("Theirs"), "project Web shop, number 21, as issue “WEB-21 Theirs” has."),
}


@pytest.mark.parametrize(("agent", "person", "sentence"), CONFLICTS.values(), ids=CONFLICTS)
def test_a_conflict_has_names_and_no_advice_to_untick_the_only_operation(admin, agent, person, sentence):
    session = finished(agent)
    person()
    text = words(admin.get(f"{QUEUE}{session.pk}/"))
    assert sentence in text
    assert not re.search(r"Leave out|ntick|fewer operations|tracker[._]\w+ \(id", text)


def test_the_queue_checks_a_few_sessions_at_each_load_and_finds_one_that_has_expired(request, monkeypatch):
    agent = uuid.uuid4().hex
    finished(edit(3, title="One"), agent=agent)
    overdue = open_session(agent=agent)
    with operation(overdue):
        issue(5).assignees.add(4)
    Session.objects.filter(pk=overdue.pk).update(expires_at=timezone.now())
    monkeypatch.setattr(previews, "MOST_CHECKS", 1)
    client = request.getfixturevalue("staff")("promote_session")  # only now, since it opens a transaction
    first, second = (words(client.get(QUEUE, {"q": agent})) for _ in range(2))
    assert (first.count("no conflict"), first.count("not checked"), second.count("no conflict")) == (1, 1, 2)
    assert "WEB-5 Wish list count is wrong until the page is reloaded: assignees + designer" in second
    checked = set(Review.objects.values_list("checked_at"))
    client.get(QUEUE, {"q": agent})
    assert set(Review.objects.values_list("checked_at")) == checked
    assert "No session matches" in words(client.get(QUEUE, {"q": "no such words"}))


def test_a_locked_row_holds_up_neither_the_queue_nor_the_page(admin, db):
    session = finished(edit(3, title="Ours"), agent=uuid.uuid4().hex)
    with db.connect() as person, person.transaction():
        person.execute("SELECT FROM tracker_issue WHERE id = 3 FOR UPDATE")
        queue, page = admin.get(QUEUE, params={"q": session.agent}), admin.get(f"{QUEUE}{session.pk}/")
    assert ("not checked" in words(queue), "Not checked for conflicts" in words(page)) == (True, True)
    assert max(queue.elapsed, page.elapsed).total_seconds() < 5


def test_a_double_click_promotes_once_and_a_late_reviewers_comment_is_kept(server):
    session = finished(edit(3, title="Ours"), lambda: mail.send_mail("Hi", "", None, ["a@example.com"]))
    grant("promote_session")
    (admin, token), (other, _) = browser_for(server, "admin"), browser_for(server, "reviewer")
    address = f"{QUEUE}{session.pk}/"
    form = {"action": "promote", "operations": ["1", "2"], "csrfmiddlewaretoken": token}
    with ThreadPoolExecutor() as pool:
        clicks = list(pool.map(lambda _: admin.post(address, data=form, follow_redirects=True), range(2)))
    assert not [click for click in clicks if re.search(r'<li class="(error|warning)"', click.text)]
    late = other.post(address, data=form | {"action": "discard", "comment": "Too risky"}, follow_redirects=True)
    assert "admin has already promoted this session" in late.text
    decisions = AuditEntry.objects.filter(session_id=session.pk).exclude(event="did").order_by("id")
    assert list(decisions.values_list("event", "reviewer", "comment")) == [
        *[("promoted", "admin", "")] * 2,
        ("commented", "reviewer", "Too risky"),
    ]


@pytest.mark.parametrize("error", [Busy, Disabled])
def test_the_pages_survive_a_rerun_that_fails_and_offer_rows_only_if_it_was_busy(server, monkeypatch, error):
    def fail(*args):
        raise error("Not now.")

    session = server.control.open()
    server.client(session=session).patch("/api/issues/3/", json={"title": "Ours"})
    server.control.finish(session)
    monkeypatch.setattr("cowscore_django.promotion.promote.rerun_here", fail)
    client, address = Client(), f"{QUEUE}{session}/"
    client.force_login(User.objects.get(username="admin"))
    assert "not checked" in words(client.get(QUEUE, {"q": session}))
    assert "Not checked for conflicts" in words(client.get(address))
    refused = words(client.post(address, {"action": "promote", "operations": 1}))
    assert ("Copy the recorded rows instead" in refused) == (error is Busy)
    if error is Busy:
        client.post(address, {"rows": 1, "operations": 1})
        assert issue(3).title == "Ours"


def test_the_apps_own_refusal_and_a_changed_set_of_links_cannot_be_accepted(server, admin):
    session = server.control.open()
    server.client(session=session).post("/api/labels/", json={"name": "stale"})
    server.control.finish(session)
    Label.objects.create(name="stale")
    refused = words(admin.get(f"{QUEUE}{session}/"))
    assert "label with this name already exists" in refused
    session = finished(lambda: issue(3).labels.set([2]))
    issue(3).labels.add(4)
    changed = words(admin.get(f"{QUEUE}{session.pk}/"))
    assert "narrow screens: labels since changed to bug, design, performance." in changed
    assert "The recorded rows are copied" in changed
    assert "Promote the new outcome" not in refused + changed


@pytest.mark.slow
def test_a_queue_of_several_pages_is_checked_at_the_press_of_a_button(page, request):
    agent = uuid.uuid4().hex
    request.addfinalizer(Session.objects.filter(agent=agent).delete)  # other tests expect one page
    for number in range(51):
        finished(edit(3, title=f"Title {number}"), agent=agent)
    page.goto(f"{QUEUE}?q={agent}")
    assert page.inner_text("#result_list").count("not checked") == 50
    with page.expect_navigation():
        page.get_by_role("button", name="Check this page for conflicts").click()
    assert 0 < page.inner_text("#result_list").count("no conflict") <= previews.MOST_CHECKS
    assert "51 sessions waiting" in page.inner_text(".paginator")
