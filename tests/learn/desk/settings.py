import json
import os

from tests.promotion.shop.settings import *  # noqa: F403
from tests.promotion.shop.settings import MIDDLEWARE

ROOT_URLCONF = "tests.learn.desk.views"
INSTALLED_APPS = [
    *(f"django.contrib.{name}" for name in ("contenttypes", "auth")),
    *("auditlog", "constance", "pghistory", "pgtrigger", "reversion", "simple_history"),
    *("tests.learn.desk", "cowscore_django"),
]
MIGRATION_MODULES = dict.fromkeys(["contenttypes", "auth", "auditlog", "constance", "reversion"])  # quicker
MIDDLEWARE = [*MIDDLEWARE, "pghistory.middleware.HistoryMiddleware", "reversion.middleware.RevisionMiddleware"]
CONSTANCE_BACKEND = "constance.backends.database.DatabaseBackend"
CONSTANCE_CONFIG = {"PAGE_SIZE": (20, "Tickets on a page")}
COWSCORE = {"API_KEY": os.environ["COWSCORE_API_KEY"], "RERUN": True, **json.loads(os.environ["EVALSITE_COWSCORE"])}
