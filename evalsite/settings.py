"""Settings from the environment; README.md lists the variables. The defaults are for a developer's machine."""

from pathlib import Path
from typing import Any

import django
import environ

env = environ.Env()
BASE_DIR = Path(__file__).resolve().parent.parent

SECRET_KEY = env.str("EVALSITE_SECRET_KEY", "evalsite-is-for-loopback-only")
DEBUG = env.bool("EVALSITE_DEBUG", False)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "testserver"]
ROOT_URLCONF = "evalsite.urls"
TIME_ZONE = "UTC"
USE_TZ = True

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_filters",
    "drf_spectacular",
    "rest_framework",
    "rest_framework.authtoken",
    "evalsite.tracker",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"
STATIC_URL = "/static/"
MEDIA_ROOT = env.str("EVALSITE_MEDIA_ROOT", str(BASE_DIR / ".local" / "media"))
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "CONN_MAX_AGE": env.int("EVALSITE_CONN_MAX_AGE", 60),
        "CONN_HEALTH_CHECKS": True,
        "ATOMIC_REQUESTS": env.bool("EVALSITE_ATOMIC_REQUESTS", False),
        **env.db("DATABASE_URL", "postgres:///evalsite"),
    }
}

# Copies of the site share one Redis, so each keeps its keys under the name of its database.
REDIS_URL = env.str("REDIS_URL", "")
NAMESPACE = DATABASES["default"]["NAME"]
CACHES = {
    "default": {
        "BACKEND": "django_redis.cache.RedisCache" if REDIS_URL else "django.core.cache.backends.locmem.LocMemCache",
        "LOCATION": REDIS_URL,
        "KEY_PREFIX": f"{NAMESPACE}:cache",
    }
}
if broker := env.str("EVALSITE_BROKER_URL", REDIS_URL):
    CELERY_BROKER_URL = broker
    CELERY_BROKER_TRANSPORT_OPTIONS = {"global_keyprefix": f"{NAMESPACE}:"}
    CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
    CELERY_TASK_ACKS_LATE = True
CELERY_TASK_ALWAYS_EAGER = env.bool("EVALSITE_EAGER_TASKS", not broker)

mail = env.email_url("EVALSITE_EMAIL_URL", "dummymail://")
if django.VERSION < (6, 1):
    EMAIL_BACKEND, EMAIL_HOST, EMAIL_PORT = mail["EMAIL_BACKEND"], mail["EMAIL_HOST"], mail["EMAIL_PORT"]
else:
    address = {"host": mail["EMAIL_HOST"], "port": mail["EMAIL_PORT"]} if mail["EMAIL_HOST"] else {}
    MAILERS = {"default": {"BACKEND": mail["EMAIL_BACKEND"], "OPTIONS": address}}
DEFAULT_FROM_EMAIL = "tracker@example.com"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": [
        "django_filters.rest_framework.DjangoFilterBackend",
        "rest_framework.filters.SearchFilter",
        "rest_framework.filters.OrderingFilter",
    ],
    "DEFAULT_PAGINATION_CLASS": "evalsite.tracker.api.pagination.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {"TITLE": "evalsite", "VERSION": "1", "COMPONENT_SPLIT_REQUEST": True}

TRACKER_WEBHOOK_URL = env.str("EVALSITE_WEBHOOK_URL", "")
TRACKER_IGNORED_FIELDS = env.list("EVALSITE_IGNORED_FIELDS", default=[])

if not env.bool("EVALSITE_WITHOUT_COWSCORE", False):
    INSTALLED_APPS += ["cowscore_django"]
    MIDDLEWARE.insert(0, "cowscore_django.middleware.AgentSessionMiddleware")

    COWSCORE: dict[str, Any] = {
        "API_KEY": env.str("COWSCORE_API_KEY", None),
        "RERUN": True,
        "RECOMPUTED": ["tracker.Issue.number", "tracker.Issue.sort_order"],
        "IGNORE": [
            "tracker.Activity",
            "tracker.Issue.number",  # this and the next depend on the order in which issues are created
            "tracker.Issue.sort_order",
        ],
        "SOFT_DELETE": ["tracker.Issue.deleted_at", "tracker.Comment.deleted_at"],
        "UNIQUE": {"tracker.Issue": [["project", "number"]]},
        "POLICIES": [
            {
                "name": "no mass deletes",
                "model": "tracker.Issue",
                "actions": ["delete"],
                "rows_over": 5,
                "then": "reject",
            },
            {"name": "deletes need a person", "model": "tracker.Issue", "actions": ["delete"], "then": "confirm"},
        ],
        **env.json("EVALSITE_COWSCORE", {}),
    }
