import json
import os

import django
import environ

from tests.containment.host import all_areas

SECRET_KEY = "containment"
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "tests.containment.host.urls"
USE_TZ = True
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "tests.containment.host"]
MIGRATION_MODULES = {"host": None}
MIDDLEWARE = ["cowscore_django.middleware.AgentSessionMiddleware"]
DATABASES = {"default": {**environ.Env().db(), "CONN_MAX_AGE": int(os.environ.get("EVALSITE_CONN_MAX_AGE", 60))}}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": os.environ.get("HOST_LOG_LEVEL", "WARNING")},
}

REDIS_URL = os.environ["REDIS_URL"]  # a server of this host's own
CACHES = {"default": {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": REDIS_URL}}
FILES = os.environ["HOST_FILES"]  # outside the temporary folder, as a real site's files are
MEDIA_ROOT = f"{FILES}/media"
smtp = {"host": "127.0.0.1", "port": int(os.environ["HOST_SMTP_PORT"])}
if django.VERSION < (6, 1):
    EMAIL_HOST, EMAIL_PORT = smtp.values()
else:
    MAILERS = {"default": {"BACKEND": "django.core.mail.backends.smtp.EmailBackend", "OPTIONS": smtp}}

COWSCORE = {"API_KEY": os.environ["COWSCORE_API_KEY"], **json.loads(os.environ["EVALSITE_COWSCORE"])}

for area in all_areas():
    getattr(area, "configure", lambda settings: None)(globals())
INSTALLED_APPS += ["cowscore_django"]
