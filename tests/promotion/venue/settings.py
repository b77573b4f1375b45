import json
import os

from tests.promotion.shop.settings import *  # noqa: F403
from tests.promotion.shop.settings import DATABASES, MIDDLEWARE

SECRET_KEY = os.environ.get("VENUE_SECRET_KEY", "venue")
SECRET_KEY_FALLBACKS = os.environ.get("VENUE_OLD_KEYS", "").split()
ROOT_URLCONF = "tests.promotion.venue.views"
INSTALLED_APPS = [
    *(f"django.contrib.{name}" for name in ("contenttypes", "auth", "sessions")),
    *("tests.promotion.venue", "cowscore_django"),
]
MIDDLEWARE = [
    *MIDDLEWARE,
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
CACHES = {
    "default": {
        "BACKEND": "django_redis.cache.RedisCache",
        "LOCATION": os.environ["REDIS_URL"],
        "KEY_PREFIX": DATABASES["default"]["NAME"],
    }
}
EMAIL_BACKEND = "tests.promotion.venue.views.Postbox"
COWSCORE = {
    "API_KEY": os.environ["COWSCORE_API_KEY"],
    "RERUN": True,
    "RECOMPUTED": ["venue.Ticket.number", "venue.Show.left"],
    "IGNORE": ["venue.Show.rank"],
    **json.loads(os.environ["EVALSITE_COWSCORE"]),
}
