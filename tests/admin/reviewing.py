"""Shared by the tests of the review pages. Set REVIEW_SCREENSHOTS to a folder to keep a picture of each page."""

import os

from django.contrib.auth.models import Permission, User

QUEUE = "/admin/cowscore/review/"


def grant(*codenames):
    User.objects.get(username="reviewer").user_permissions.set(Permission.objects.filter(codename__in=codenames))


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def fits(page, name):
    """Nothing may stick out sideways, of the page or of a list."""
    if folder := os.environ.get("REVIEW_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}-{page.viewport_size['width']}.png", full_page=True)
    boxes = page.locator("html, .results")
    assert not any(boxes.evaluate_all("boxes => boxes.map(box => box.scrollWidth > box.clientWidth)")), name
