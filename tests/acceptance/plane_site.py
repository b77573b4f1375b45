"""A running Plane, reached as its users reach it. docs/plane.md lists the variables."""

import json
import os
import shlex
import subprocess
import time
from uuid import uuid4

import httpx

from devtools.services.clients import Control

VARIABLES = (
    "PLANE_URL",
    "PLANE_WORKSPACE",
    "PLANE_API_KEY",
    "PLANE_OTHER_API_KEY",
    "PLANE_COWSCORE_KEY",
    "PLANE_MANAGE",
)

CHECKSUMS = """
import json
from django.db import connection
with connection.cursor() as cursor:
    sums = {}
    for table in connection.introspection.table_names():
        if not table.startswith("cowscore_"):
            rows = connection.ops.quote_name(table)
            cursor.execute(f"SELECT md5(string_agg(md5(t::text), '' ORDER BY md5(t::text))) FROM {rows} t")
            sums[table] = cursor.fetchone()[0]
print(json.dumps(sums))
"""


class Api:
    """One user's requests about one project, in a session or not."""

    def __init__(self, plane, key, session=None, strict=True):
        self.plane, self.strict, self.count = plane, strict, 0
        self.headers = {"X-Api-Key": key} | ({"X-Agent-Session-Id": session} if session else {})

    def request(self, method, path, **body):
        url = path if path.startswith("/") else f"{self.plane.project_url}{path}"
        response = self.plane.http.request(method, url, json=body or None, headers=self.headers)
        self.count += 1
        assert not self.strict or response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response

    def get(self, path):
        return self.request("GET", path).json()

    def post(self, path, **body):
        return self.request("POST", path, **body).json()

    def patch(self, path, **body):
        return self.request("PATCH", path, **body).json()

    def delete(self, path):
        self.request("DELETE", path)


class Plane:
    def __init__(self):
        self.url, workspace, self.key, self.other_key, control_key, manage = (os.environ[name] for name in VARIABLES)
        self.command = shlex.split(manage)
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.control = Control(self.http, control_key, "/api/_cowscore/")
        self.projects_url = f"/api/v1/workspaces/{workspace}/projects/"
        self.tag = uuid4().hex[:8]
        self.ids = {}

    def __getitem__(self, name):
        return self.ids[name]

    def person(self, session=None, **options):
        return Api(self, self.key, session, **options)

    def agent(self, session=None, **options):
        return Api(self, self.other_key, session, **options)

    def manage(self, *arguments, check=True, stdin=None):
        own = ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "REDIS_URL", "COWSCORE_API_KEY")  # the harness set these
        environ = {name: value for name, value in os.environ.items() if name not in own}
        done = subprocess.run([*self.command, *arguments], env=environ, input=stdin, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done

    def python(self, code):
        return self.manage("shell", "-c", code).stdout

    def checksums(self):
        return json.loads(self.python(CHECKSUMS).splitlines()[-1])

    def settled_checksums(self):
        """Once Plane's worker has finished with earlier, real requests."""
        previous, deadline = None, time.monotonic() + 120
        while (sums := self.checksums()) != previous:
            assert time.monotonic() < deadline, "Plane's tables keep changing: is someone else using it?"
            previous = sums
        return sums

    def load(self, tasks):
        text = json.dumps({"tasks": tasks})
        self.python(f"from cowscore_django import suites; suites.load_text({text!r})")

    def seed(self):
        """A project of the test's own. These are real writes."""
        api, ids = self.person(), self.ids
        features = {"cycle_view": True, "module_view": True}
        project = api.post(self.projects_url, name=f"cowscore {self.tag}", identifier=self.tag.upper(), **features)
        self.project_url = f"{self.projects_url}{project['id']}/"
        ids.update(project=project["id"], person=api.get("/api/v1/users/me/")["id"])
        ids["agent"] = self.agent().get("/api/v1/users/me/")["id"]
        api.post("members/", member=ids["agent"], role=20)
        ids.update({state["name"]: state["id"] for state in api.get("states/")["results"]})
        for name in ("bug", "ui", "old"):
            ids[name] = api.post("labels/", name=name, color="#888888")["id"]
        for name, title, fields in [
            ("login", "Login fails on Safari", {"labels": [ids["bug"]]}),
            ("export", "Export drops the last row", {"labels": [ids["bug"], ids["old"]]}),
            ("theme", "Add a dark theme", {}),
            ("epic", "Rewrite the importer", {}),
        ]:
            ids[name] = api.post("work-items/", name=title, **fields)["id"]
        ids["child"] = api.post("work-items/", name="Parse CSV headers", parent=ids["epic"])["id"]
        ids["comment"] = api.post(f"work-items/{ids['epic']}/comments/", comment_html="<p>Blocked on specs</p>")["id"]
        for name in ("Sprint 1", "Sprint 2"):
            ids[name] = api.post("cycles/", name=name, project_id=ids["project"])["id"]
        api.post(f"cycles/{ids['Sprint 1']}/cycle-issues/", issues=[ids["theme"]])
        for name in ("Auth", "Reports"):
            ids[name] = api.post("modules/", name=name)["id"]
        api.post(f"modules/{ids['Reports']}/module-issues/", issues=[ids["export"], ids["theme"]])
