import os

import environ

SECRET_KEY = "shop"
ALLOWED_HOSTS = ["127.0.0.1"]
USE_TZ = True
ROOT_URLCONF = "tests.promotion.shop.views"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": {**environ.Env().db("DATABASE_URL"), "CONN_MAX_AGE": 60, "TIME_ZONE": "Asia/Kolkata"}}
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "tests.promotion.shop", "cowscore_django"]
MIDDLEWARE = ["cowscore_django.middleware.AgentSessionMiddleware"]
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "ERROR"},
}
COWSCORE = {
    "API_KEY": os.environ["COWSCORE_API_KEY"],
    "PROMOTION_CHECKS": ["tests.promotion.shop.views.no_overlap"],
}
