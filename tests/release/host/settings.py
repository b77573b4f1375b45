import socket

# Trials and Celery's messages record the machine's name, which does not belong in a dump. Celery reads it on import.
socket.gethostname = lambda: "localhost"

from evalsite.settings import *  # noqa: E402, F403
from evalsite.settings import COWSCORE  # noqa: E402

ROOT_URLCONF = "tests.release.host.urls"

# A session files what it holds under the location of its cache or storage, which an upgrade does not change.
# These locations therefore hold no port, database name or absolute path.
CACHES = {
    "default": {"BACKEND": "tests.release.host.backends.Redis", "LOCATION": "redis", "KEY_PREFIX": "evalsite"},
    "plain": {"BACKEND": "django.core.cache.backends.filebased.FileBasedCache", "LOCATION": "cache"},
}
STORAGES = {
    "default": {"BACKEND": "tests.release.host.backends.Media"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

COWSCORE |= {
    "LIMITS": {"hours": 100 * 365 * 24},  # a session's expiry is stored when it opens, and the dump has to last
    "HOLD_SECONDS": 0,  # every request rebuilds its session from the journal
    "EFFECTS": {"tasks": {"evalsite.tracker.tasks.notify_watchers": "hold", "tests.release.host.jobs.*": "hold"}},
    "SCORERS": {"requests": "tests.release.host.scoring.requests"},
    "COMPARATORS": {"tracker.Issue.estimate": "tests.release.host.scoring.within_a_point"},
    "WEIGHTS": {"tracker.Label": 3},
}
