"""The pages in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from cowscore_django.models import Session
from devtools.services.stack import PASSWORD
from tests.admin import stories


def test_from_the_list_to_the_step_that_went_wrong(story, page):
    page.goto(f"/admin/cowscore/session/?task={story.task.slug}")
    page.get_by_role("link", name=story.sloppy[:8]).click()
    expect(page.locator(".cow-verdict")).to_contain_text(re.compile(r"Operation 4 went wrong\s+PATCH /api/issues/14/"))
    expect(page.locator(".cow-timeline .cow-judged")).to_have_text(["read", "helpful", "helpful", "harmful", "helpful"])
    expect(page.locator(".cow-chart .cow-dot")).to_have_count(6)
    expect(page.locator("#operation-4 tbody tr > *")).to_have_text(
        ["state", re.compile("Todo"), re.compile("Cancelled"), re.compile("Done")]
    )

    page.locator(".cow-chart .cow-bad .cow-dot").click()
    expect(page.get_by_role("heading", level=1).last).to_contain_text("Operation 4 of 5")
    update = page.locator("pre", has_text='UPDATE "tracker_issue"').first
    expect(update).to_be_hidden()
    page.get_by_text(re.compile(r"Show \d+ statements")).click()
    expect(update).to_be_visible()
    assert "evalsite-token" not in page.content()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_pages_fit_a_phone_and_load_nothing_from_elsewhere(story, new_page, server, scheme):
    page = new_page(color_scheme=scheme, viewport={"width": 375, "height": 700})
    responses = []
    page.on("request", lambda request: responses.append(request.url))
    session = f"session/{story.reckless}"
    for address in (f"task/{story.task.pk}/change/", f"{session}/operations/7/?sql", f"{session}/change/"):
        page.goto(f"/admin/cowscore/{address}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, address
    assert all(url.startswith(server.url) for url in responses)
    shade = page.locator(".cow-verdict").evaluate("e => getComputedStyle(e).backgroundColor")
    assert (float(re.findall(r"[\d.]+", shade)[1]) < 0.5) == (scheme == "dark")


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
