"""`python -m tests.admin.screenshot` makes the pictures in docs/images again, from real sessions on evalsite."""

import io
import os

import django
from PIL import Image
from playwright.sync_api import sync_playwright

from devtools import ROOT, programs
from devtools.services import Services
from tests.support.browser import QUIET, log_in


def main():
    with Services(private=True) as services:
        site = services.evalsite().variant(env={"REDIS_URL": ""})  # no broker: scored at once
        os.environ.update(site.environ)
        django.setup()
        from tests.admin import stories

        server = site.serve(workers=1)
        task, _ = stories.task_with_reference(server, "plan-search-fix")
        session = stories.play(server, stories.CLOSES_INSTEAD_OF_CANCELLING, task=task.slug, agent="sloppy-script")
        server.control.score(session)
        save("session", capture(server, f"session/{session}/change/", "#operations"))
        save("review", capture(server, f"review/{in_conflict(server)}/", "#promotion"))


def in_conflict(server):
    prompt = "Give the footer bug to the designer, and close the wish list bug: it was fixed yesterday."
    session = server.control.open(agent="triage-bot", prompt=prompt, requested_by="Dana Ortiz")
    agent = server.client(session=session)
    agent.patch("/api/issues/3/", json={"assignees": [4], "labels": [1, 6, 7]})
    agent.patch("/api/issues/5/", json={"state": 6})
    server.control.finish(session)
    server.site.database.query("UPDATE tracker_issue SET state_id = 3 WHERE id = 5")
    return session


def save(name, png):
    picture = Image.open(io.BytesIO(png)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    picture.save(ROOT / f"docs/images/{name}.png", optimize=True)


def capture(server, path, last):
    """The page, down to the end of the element `last`."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=programs.chromium(), args=QUIET)
        context = browser.new_context(viewport={"width": 1100, "height": 900}, device_scale_factor=1.5)
        context.add_cookies([{"name": "sessionid", "value": log_in(server, "admin"), "url": server.url}])
        context.add_init_script("localStorage.setItem('django.admin.navSidebarIsOpen', 'false')")
        page = context.new_page()
        page.goto(f"{server.url}/admin/cowscore/{path}")
        page.add_style_tag(content="html:root { --font-family-primary: Roboto, sans-serif; }")  # the same anywhere
        box = page.locator(last).bounding_box()
        clip = {"x": 0, "y": 0, "width": 1100, "height": box["y"] + box["height"] + 14}
        return page.screenshot(clip=clip, full_page=True)


if __name__ == "__main__":
    main()
