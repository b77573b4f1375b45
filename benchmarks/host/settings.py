import os

from evalsite.settings import *  # noqa: F403
from evalsite.settings import DATABASES, INSTALLED_APPS, MIDDLEWARE

INSTALLED_APPS += ["benchmarks.host"]
ROOT_URLCONF = "benchmarks.host.urls"
DATABASES["default"]["CONN_MAX_AGE"] = None  # plain Django at its best: it never reconnects
DATABASES["default"]["CONN_HEALTH_CHECKS"] = False

if os.environ.get("BENCH_PEER"):
    MIDDLEWARE.insert(0, "benchmarks.host.peer.middleware")
