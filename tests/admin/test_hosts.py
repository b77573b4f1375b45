"""Hosts with no admin, and with an admin site that is not the default one."""

import subprocess
import sys

from devtools import ROOT

SET_UP = """
import sys, django
from django.conf import settings
settings.configure(
    INSTALLED_APPS={apps!r} + ["cowscore_django"],
    TEMPLATES=[{{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}}],
)
django.setup()
"""


def run(apps, code):
    done = subprocess.run(
        [sys.executable, "-c", SET_UP.format(apps=apps) + code], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_host_without_the_admin_renders_templates_and_never_loads_our_pages():
    code = """
from django.template import engines
print(engines["django"].from_string("{{ 1 }}").render(), "cowscore_django.admin" in sys.modules)
from cowscore_django.api.browser import banner
print(banner.describe("any"))
"""
    assert run([], code) == ["1", "False", "None"]


def test_another_site_takes_our_pages_and_start_up_stays_light():
    code = """
from django.contrib.admin import AdminSite
from cowscore_django.admin import register
site = AdminSite("second")
register(site)
print(*sorted(model.__name__ for model in site._registry))
print(*{"scipy", "numpy", "pydantic", "rapidfuzz", "httpx", "rich", "openai"} & set(sys.modules))
"""
    apps = ["django.contrib.admin", "django.contrib.auth", "django.contrib.contenttypes"]
    assert run(apps, code) == ["AuditEntry", "Review", "Run", "Session", "Task"]
