"""`python -m tests.admin.screenshot` makes docs/images/session.png again, from a real session on evalsite."""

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
        picture = Image.open(io.BytesIO(capture(server, session)))
    picture = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    picture.save(ROOT / "docs/images/session.png", optimize=True)


def capture(server, session):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=programs.chromium(), args=QUIET)
        context = browser.new_context(viewport={"width": 1100, "height": 900}, device_scale_factor=1.5)
        context.add_cookies([{"name": "sessionid", "value": log_in(server, "admin"), "url": server.url}])
        context.add_init_script("localStorage.setItem('django.admin.navSidebarIsOpen', 'false')")
        page = context.new_page()
        page.goto(f"{server.url}/admin/cowscore/session/{session}/change/")
        page.add_style_tag(content="html:root { --font-family-primary: Roboto, sans-serif; }")  # the same anywhere
        timeline = page.locator("#operations").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1100, "height": timeline["y"] + timeline["height"] + 14}
        return page.screenshot(clip=clip, full_page=True)


if __name__ == "__main__":
    main()
