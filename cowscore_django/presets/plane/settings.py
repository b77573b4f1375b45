"""Plane's production settings, with cowscore and its admin pages. Name this in DJANGO_SETTINGS_MODULE."""

import os
import sys
from importlib import import_module

# Importing any part of Plane reads these two back from the settings module, which is then only half loaded. That is
# this module, or one of the host's own that imports it.
REDIS_URL = os.environ.get("REDIS_URL")
REDIS_SSL = bool(REDIS_URL and "rediss" in REDIS_URL)
if _outer := sys.modules.get(os.environ.get("DJANGO_SETTINGS_MODULE", "")):
    vars(_outer).setdefault("REDIS_URL", REDIS_URL)
    vars(_outer).setdefault("REDIS_SSL", REDIS_SSL)

_plane = import_module("plane.settings.production")
globals().update({name: value for name, value in vars(_plane).items() if name.isupper()})

INSTALLED_APPS = [
    *_plane.INSTALLED_APPS,
    "cowscore_django.presets.plane.admin.PlaneAdminConfig",
    "django.contrib.messages",
    "cowscore_django",
]
MIDDLEWARE = [
    "cowscore_django.middleware.AgentSessionMiddleware",
    *_plane.MIDDLEWARE,
    "django.contrib.messages.middleware.MessageMiddleware",
]
ROOT_URLCONF = "cowscore_django.presets.plane.urls"
STATIC_URL = "/api/static/"
CORS_ALLOW_HEADERS = [*_plane.CORS_ALLOW_HEADERS, "X-Agent-Session-Id", "X-Operation-Id"]
COWSCORE = {
    "PRESET": "plane",
    "RERUN": os.environ.get("COWSCORE_RERUN") == "1",
    "API_KEY": os.environ.get("COWSCORE_API_KEY") or None,
    "SESSION_SERVER": os.environ.get("COWSCORE_SESSION_SERVER") or None,
}
