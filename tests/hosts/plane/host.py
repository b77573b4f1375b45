"""A running Plane, driven through its REST API."""

from pathlib import Path

from tests.hosts.corpus.cases import tasks_in
from tests.hosts.corpus.clients import JsonClient
from tests.hosts.corpus.hosts import Instance
from tests.hosts.plane import cases

PROJECTS = "/api/v1/workspaces/corpus/projects/"
ISSUES = {
    "login": ("Login fails on Safari", ["bug"]),
    "export": ("Export drops the last row", ["bug"]),
    "upload": ("Uploads stall at 99%", ["bug"]),
    "theme": ("Add a dark theme", ["ui"]),
    "fonts": ("Use the system's fonts", ["ui"]),
    "epic": ("Rewrite the importer", []),
    "docs": ("Document the importer", []),
}


class Tracker(JsonClient):
    @property
    def root(self):
        return f"{PROJECTS}{self['project']}/"

    def log_in(self, user):
        return {"headers": {"X-Api-Key": self[f"{user}'s key"]}}

    def furnish(self):
        ids = self.ids
        ids["project"] = self.post(PROJECTS, name="Web", identifier="WEB", cycle_view=True, module_view=True)["id"]
        for user in ("ada", "bob", "dan", "dana"):
            self.post("members/", member=ids[user], role=20)
        ids.update({state["name"]: state["id"] for state in self.get("states/")["results"]})
        for name in ("bug", "ui", "urgent", "customer"):
            ids[name] = self.post("labels/", name=name, color="#888888")["id"]
        for name, (title, labels) in ISSUES.items():
            ids[name] = self.post("work-items/", name=title, labels=self.keys(*labels))["id"]
        ids["child"] = self.post("work-items/", name="Parse CSV headers", parent=ids["epic"])["id"]
        for name in ("Sprint 1", "Sprint 2", "Sprint 3"):
            ids[name] = self.post("cycles/", name=name, project_id=ids["project"])["id"]
        self.plan("Sprint 1", "theme", "fonts")

    def keys(self, *names):
        return [self[name] for name in names]

    def issue(self, name, /, **fields):
        self.patch(f"work-items/{self[name]}/", **fields)

    def plan(self, cycle, *issues):
        self.post(f"cycles/{self[cycle]}/cycle-issues/", issues=self.keys(*issues))

    def bustle(self):
        self.post("work-items/", name=f"Customer request {self.tick()}")


class Plane(Instance):
    client, tasks, seed = Tracker, tasks_in(cases), Path(__file__).with_name("seed.py")
    prefix, url_prefix = "PLANE", "/api/_cowscore/"


HOST = Plane
