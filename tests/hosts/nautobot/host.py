"""Nautobot from PyPI, with a configuration file and nothing else, driven through its REST API."""

from pathlib import Path

from tests.acceptance.projects import append
from tests.hosts.corpus.cases import tasks_in
from tests.hosts.corpus.clients import JsonClient
from tests.hosts.corpus.hosts import DATABASE, LOCAL, SETTINGS, Project
from tests.hosts.nautobot import cases, environment

OWN = """
SECRET_KEY = os.environ["COWSCORE_API_KEY"] * 2
INSTALLATION_METRICS_ENABLED = False
CELERY_BROKER_URL, CELERY_TASK_ALWAYS_EAGER = os.environ["REDIS_URL"], True
CACHES["default"].update(LOCATION=os.environ["REDIS_URL"], KEY_PREFIX=DATABASES["default"]["NAME"])
"""


class Network(JsonClient):
    root = "/api/"

    def log_in(self, user):
        key = self[f"{user}'s key"]
        return {"headers": {"Authorization": f"Token {key}"}}

    def device(self, name, /, **fields):
        self.patch(f"dcim/devices/{self[name]}/", **fields)

    def vlan(self, vid, name):
        return {"vid": vid, "name": name, "status": self["Active"]}

    def bustle(self):
        number = self.tick()
        self.post("ipam/vlans/", self.vlan(1000 + number, f"tenant-{number}"))


class Nautobot(Project):
    client, tasks, seed = Network, tasks_in(cases), Path(__file__).with_name("seed.py")

    def build(self, site):
        environment.install()
        config = site.directory / "nautobot_config.py"
        append(config, "from nautobot.core.settings import *", DATABASE, LOCAL, OWN)
        append(site.directory / "manage.py", "from nautobot.core.cli import main", "main()")
        env = {"NAUTOBOT_ROOT": str(site.directory), "NAUTOBOT_CONFIG": str(config)}
        site = site.variant(env=env, settings="nautobot_config", python=environment.PYTHON, wsgi="nautobot.core.wsgi")
        environment.migrate(site)
        append(config, SETTINGS)
        site.manage("migrate", "cowscore", "--skip-checks")
        return site


HOST = Nautobot
