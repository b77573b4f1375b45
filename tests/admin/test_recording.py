"""Recording a reference, in Chromium."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from cowscore_django import suites
from cowscore_django.models import Change, Session
from devtools.services.stack import PASSWORD
from evalsite.tracker.models import Comment
from tests.admin import stories
from tests.support.browser import log_in

ENDED = "The recording has ended"
SCRIPTS = (
    "fetch('/write/?by=fetch', {method: 'POST'}).then(r => r.status)",
    "fetch(new Request('/write/?by=request', {method: 'PUT', body: 'a'})).then(r => r.status)",
    "ran('/write/?by=kept', {method: 'DELETE'}).then(r => r.status)",
    "{ const x = new XMLHttpRequest(); x.open('POST', '/write/?by=xhr', false); x.send(); x.status }",
)
CLICKS = ("Post", "Post elsewhere", "Get", "Link")


@pytest.fixture(scope="module")
def strict(module_launch):
    return module_launch.server(settings="tests.admin.strict_site")


def start_recording(page, task):
    page.goto(f"/admin/cowscore/task/{task.pk}/change/")
    page.get_by_role("button", name="Record a reference").click()
    return page.locator("#cowscore-banner")


@pytest.mark.parametrize("host", ["strict", pytest.param("asgi_server", marks=pytest.mark.slow)])
def test_record_a_reference(request, host, new_page, unchanged, worker):
    page = new_page(server=request.getfixturevalue(host))
    task = stories.new_task(more="    answer: {icontains: duplicate}")
    with unchanged():
        banner = start_recording(page, task)
        expect(banner).to_contain_text(task.slug)
        expect(banner).to_have_css("position", "fixed")
        page.get_by_role("link", name="WEB-14").click()
        page.get_by_label("Comment").fill("Recorded in a browser.")
        page.get_by_role("button", name="Add comment").click()
        expect(page.locator("main")).to_contain_text("Recorded in a browser.")
        banner.get_by_label("Your answer").fill("It is a duplicate.")
        banner.get_by_role("button", name="Finish").click()

        expect(page.locator(".messagelist")).to_contain_text("The reference is recorded.")
        expect(page.get_by_text("in use")).to_be_visible()
        page.goto("/issues/14/")
        expect(banner).to_have_count(0)
        expect(page.locator("main")).not_to_contain_text("Recorded in a browser.")
    session = Session.objects.get(task=task)
    assert (session.role, session.answer) == ("reference", "It is a duplicate.")
    assert session.operations.filter(changes__model="tracker.Comment").exists()


def test_the_admins_login_outlives_another_made_while_recording(page, unchanged):
    task = stories.new_task()
    with unchanged():
        banner = start_recording(page, task)
        page.get_by_role("button", name="Log out").click()
        page.get_by_label("Username").fill("tester")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        expect(page.locator("nav form")).to_contain_text("tester")

        page.goto(f"/admin/cowscore/task/{task.pk}/change/")
        expect(page.get_by_text("This browser is recording")).to_be_visible()
        page.get_by_role("link", name="Go to the site").click()
        banner.get_by_role("button", name="Discard").click()
        expect(page.locator(".messagelist")).to_contain_text("The recording is discarded.")
        page.goto("/")
        expect(page.locator("nav form")).to_contain_text("admin")
    assert Session.objects.get(task=task).status == "discarded"


def tab(page, address):
    other = page.context.new_page()
    other.goto(address)
    expect(other.locator("#cowscore-banner")).to_have_css("position", "fixed")
    return other


def comment(page, text="Recorded."):
    page.get_by_label("Comment").fill(text)
    page.get_by_role("button", name="Add comment").click()


@pytest.fixture(scope="module")
def forwarding(module_launch):
    sessions = module_launch.server(settings="tests.admin.strict_site", env={"COWSCORE_SESSIONS_ONLY": "1"}, asgi=True)
    return module_launch.server(
        settings="tests.admin.strict_site", cowscore={"SESSION_SERVER": sessions.url}, asgi=True
    )


@pytest.mark.parametrize(
    ("host", "address"),
    [("strict", "/page/nonce/"), pytest.param("forwarding", "/page/inline/", marks=pytest.mark.slow)],
)
def test_no_page_with_the_banner_writes_to_the_real_data(request, host, address, new_page, unchanged, restore_seed):
    page, task = new_page(server=request.getfixturevalue(host)), stories.new_task()
    with unchanged():
        banner = start_recording(page, task)
        scripted, posted, submitted, *clicked = (tab(page, address) for _ in range(3 + len(CLICKS)))
        assert [scripted.evaluate(script) for script in SCRIPTS] == [200] * 4
        posted.get_by_text("Post", exact=True).click()
        expect(posted.locator("body")).to_contain_text("Wrote by=form.")  # the host sees no mark
        banner.get_by_role("button", name="Finish").click()
        expect(page.locator(".messagelist")).to_contain_text("The reference is recorded.")

        assert [scripted.evaluate(script) for script in SCRIPTS] == [409] * 4
        with scripted.expect_response("**/write/**") as beacon:
            scripted.evaluate("navigator.sendBeacon('/write/'); dispatchEvent(new Event('focus'))")
        assert beacon.value.status == 409
        expect(scripted.get_by_text("This recording has ended.")).to_be_visible()
        posted.reload()
        submitted.evaluate("document.forms[0].submit()")
        for each, name in zip(clicked, CLICKS, strict=True):
            each.get_by_text(name, exact=True).click()
        for each in (posted, submitted, *clicked):
            expect(each.get_by_role("heading")).to_have_text(ENDED)
            assert each.reload().status == 409

        start_recording(page, stories.new_task())  # nor does an old page write into a later recording
        assert scripted.evaluate(SCRIPTS[0]) == 409
        banner.get_by_role("button", name="Discard").click()
    assert Change.objects.filter(operation__session__task=task, model="tracker.Comment").count() == 5
    scripted.reload()
    assert scripted.evaluate(SCRIPTS[0]) == 200
    assert Comment.objects.filter(body="by=fetch").count() == 1


def test_a_streamed_page_on_a_phone(strict, new_page, unchanged):
    page = new_page(server=strict, viewport={"width": 390, "height": 700})
    with unchanged():
        banner = start_recording(page, stories.new_task())
        streamed = tab(page, "/page/inline/?stream")
        assert streamed.evaluate("typeof ran") == "function"  # 'unsafe-inline' still holds
        streamed.evaluate("scrollTo(0, 1e6)")
        last, over = (streamed.locator(name).bounding_box() for name in ("#last", "#cowscore-banner"))
        assert last["y"] + last["height"] <= over["y"]
        streamed.get_by_text("move").click()
        assert streamed.locator("#cowscore-banner").bounding_box()["y"] < 20
        banner.get_by_role("button", name="Discard").click()
        streamed.get_by_text("Post", exact=True).click()
        expect(streamed.get_by_role("heading")).to_have_text(ENDED)


@pytest.mark.parametrize("scripts", [True, False])
def test_after_expiry_reload_is_refused_too(new_page, unchanged, scripts):
    page, task = new_page(java_script_enabled=scripts), stories.new_task()
    with unchanged():
        start_recording(page, task)
        first, second = (tab(page, "/issues/14/") for _ in range(2))
        Session.objects.filter(task=task).update(expires_at=timezone.now())
        comment(first)
        expect(first.get_by_role("heading")).to_have_text(ENDED)
        assert [first.reload().status for _ in range(2)] == [409, 409]
        first.get_by_role("button", name="Leave the recording").click()
        expect(first.locator(".messagelist")).to_contain_text("it is expired")
        comment(second)
        expect(second.locator("h1")).to_contain_text(ENDED if scripts else "Forbidden")
        assert page.reload().status == 200
        expect(page.locator("#cowscore-banner")).to_have_count(0)


def test_someone_else_may_end_a_recording_but_not_write_in_it(page, new_page, api, unchanged):
    task, other = stories.new_task(), new_page()
    with unchanged():
        start_recording(page, task)
        session = Session.objects.get(task=task)
        refused = api(session=session.pk).patch("/api/issues/7/", json={"title": "Not mine"})
        assert (refused.status_code, refused.json()["error"]) == (403, "off_limits")
        other.goto(f"/admin/cowscore/session/{session.pk}/change/")
        expect(other.locator("#operation-1")).to_contain_text("as admin")
        other.get_by_role("button", name="Discard it").click()
        expect(other.locator(".messagelist")).to_contain_text("The session is discarded.")
        page.reload()
        expect(page.locator("body")).to_contain_text("admin ended it in the admin.")
        page.get_by_role("link", name="Load the page afresh").click()
        expect(page.get_by_role("link", name="WEB-14")).to_be_visible()


def test_the_admins_log_out_is_real_and_locks_nobody_out(page, restore_seed):
    task = stories.new_task()
    banner = start_recording(page, task)
    address = f"/admin/cowscore/task/{task.pk}/change/"

    def log_out_and_return():
        page.goto("/admin/")
        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_label("Password")).to_be_visible()
        page.goto(address)
        expect(page.get_by_label("Password")).to_be_visible()

    log_out_and_return()
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_text("This browser is recording")).to_be_visible()
    log_out_and_return()
    page.goto("/accounts/login/")
    banner.get_by_role("button", name="Discard").click()
    expect(page.locator(".messagelist")).to_contain_text("The recording is discarded.")
    assert Session.objects.get(task=task).status == "discarded"


@pytest.mark.parametrize(
    ("more", "does", "said"),
    [
        ("", "nothing", "It changed nothing"),
        ("    expect: [{create: tracker.Label}]", "comment", "It fails its own task."),
        ("", "fail", "was never made good"),
        ("    answer: {number: 4}", "nothing", "The reference is recorded."),
    ],
)
def test_a_useless_recording_is_named_and_not_used(page, more, does, said):
    task = stories.new_task(more=more)
    banner = start_recording(page, task)
    page.goto("/issues/14/")
    if does == "comment":
        comment(page)
    elif does == "fail":
        page.evaluate("fetch('/issues/14/comment/', {method: 'POST'}).then(r => r.status)")
    banner.get_by_role("button", name="Finish").click()
    expect(page.locator(".messagelist")).to_contain_text(said)
    assert len(suites.references_of(task)) == ("answer" in more)


def test_a_double_click_on_record_opens_one_session(server, db):
    task, cookies = stories.new_task(), {"sessionid": log_in(server, "admin"), "csrftoken": "a" * 32}

    def record(_):
        client = server.client(None, cookies=cookies)
        response = client.post(f"/admin/cowscore/task/{task.pk}/record/", data={"csrfmiddlewaretoken": "a" * 32})
        return response.cookies["cowscore_page"]

    with ThreadPoolExecutor() as pool:
        assert set(pool.map(record, range(2))) == {str(Session.objects.get(task=task).pk)}
