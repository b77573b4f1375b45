from playwright.sync_api import expect

from evalsite.tracker.models import Issue


def test_a_person_edits_an_issue_and_comments(page, restore_seed):
    page.goto("/")
    page.get_by_role("link", name="WEB-7").click()
    page.get_by_label("Priority").select_option("high")
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Comment").fill("On it.")
    page.get_by_role("button", name="Add comment").click()
    expect(page.get_by_text("On it.")).to_be_visible()
    assert Issue.objects.get(pk=7).priority == "high"


def test_the_admin_has_its_styles(page):
    page.goto("/admin/tracker/issue/")
    expect(page.locator("#header")).to_have_css("display", "flex")
