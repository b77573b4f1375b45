"""A `wagtail start` project, driven through its admin's forms."""

import re
from pathlib import Path

from tests.acceptance.projects import append
from tests.hosts.corpus.cases import tasks_in
from tests.hosts.corpus.forms import FormClient
from tests.hosts.corpus.hosts import DATABASE, LOCAL, SETTINGS, Project
from tests.hosts.wagtail import cases

OWN = """
INSTALLED_APPS += ["django.contrib.postgres"]
WAGTAIL_ENABLE_UPDATE_CHECK = False
"""
COMMENTS = {"comments-TOTAL_FORMS": 0, "comments-INITIAL_FORMS": 0}  # the editor's script adds these


class Editor(FormClient):
    def add(self, parent, title, slug, publish=True):
        """Returns the key of a draft."""
        page = f"/admin/pages/add/home/homepage/{self[parent]}/"
        after = self._save(page, publish, title=title, slug=slug)
        return None if publish else int(re.search(r"\d+", after).group())

    def edit(self, page, publish=True, **fields):
        self._save(f"/admin/pages/{self.ids.get(page, page)}/edit/", publish, **fields)

    def move(self, page, parent):
        self.submit(f"/admin/pages/{self.ids.get(page, page)}/move/{self[parent]}/confirm/")

    def page_action(self, action, page, **fields):
        self.submit(f"/admin/pages/{self[page]}/{action}/", fields)

    def bulk(self, model, action, *names, **fields):
        self.submit(f"/admin/bulk/{model}/{action}/?" + "&".join(f"id={self[name]}" for name in names), fields)

    def bustle(self):
        number = self.tick()
        self.add("notices", f"Notice {number}", f"notice-{number}")

    def _save(self, path, publish, **fields):
        return self.submit(path, COMMENTS | ({"action-publish": "action-publish"} if publish else {}), **fields)


class Wagtail(Project):
    client, tasks, seed = Editor, tasks_in(cases), Path(__file__).with_name("seed.py")

    def build(self, site):
        site.run("-c", "from wagtail.bin.wagtail import main; main()", "start", "mysite", ".", check=True)
        append(site.directory / "mysite" / "settings" / "dev.py", DATABASE, LOCAL, OWN, SETTINGS)
        site = site.variant(settings="mysite.settings.dev")
        site.manage("migrate")
        return site


HOST = Wagtail
