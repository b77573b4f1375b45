import environ

SECRET_KEY = "not a secret"
USE_TZ = True
TIME_ZONE = "Europe/Berlin"
DATABASES = {"default": environ.Env().db()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "cowscore_django", "tests.suites.library"]
MIDDLEWARE = ["cowscore_django.middleware.AgentSessionMiddleware"]
ROOT_URLCONF = "tests.suites.library.urls"
ALLOWED_HOSTS = [".library.example"]
SECURE_SSL_REDIRECT = True
MIGRATION_MODULES = {"auth": None, "contenttypes": None}
COMPARE = "tests.suites.library.comparators."
COWSCORE = {
    "SOFT_DELETE": ["*.deleted_at", "library.Review.removed"],
    "COMPARATORS": {
        "*.copies_left": COMPARE + "always",
        "library.Edition.copies_left": COMPARE + "within_one",
        "library.Edition.topic_id": COMPARE + "within_one",
        "library.Edition.printed": COMPARE + "same_hour",
        "library.Edition.weight": COMPARE + "no_answer",
        "library.Poster": COMPARE + "always",
    },
}
