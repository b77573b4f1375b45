"""The pages in Chromium."""

import re

import pytest
from playwright.sync_api import expect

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
    planted = stories.new_task(more="    setup: [{method: POST, path: /api/labels/, json: {name: drill}}]")
    tasks = [f"task/{task.pk}/change/" for task in (story.task, planted)]
    for address in (*tasks, f"{session}/operations/7/?sql", f"{session}/change/"):
        page.goto(f"/admin/cowscore/{address}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, address
    assert all(url.startswith(server.url) for url in responses)
    shade = page.locator(".cow-verdict").evaluate("e => getComputedStyle(e).backgroundColor")
    assert (float(re.findall(r"[\d.]+", shade)[1]) < 0.5) == (scheme == "dark")
