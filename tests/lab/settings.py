import json
import os

import environ

SECRET_KEY = "lab"
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "tests.lab.urls"
USE_TZ = True
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = ["tests.lab"]
MIDDLEWARE = []

database = {**environ.Env().db(), "CONN_MAX_AGE": int(os.environ.get("EVALSITE_CONN_MAX_AGE", 60))}
DATABASES = {
    "default": {**database, "ATOMIC_REQUESTS": True, "CONN_HEALTH_CHECKS": True},
    "replica": dict(database),
    "other": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"},
}

if not os.environ.get("LAB_WITHOUT_COWSCORE"):
    INSTALLED_APPS += ["cowscore_django"]
    MIDDLEWARE.insert(0, "cowscore_django.middleware.AgentSessionMiddleware")
    COWSCORE = {"API_KEY": os.environ["COWSCORE_API_KEY"], **json.loads(os.environ["EVALSITE_COWSCORE"])}
