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
COWSCORE = {"SOFT_DELETE": ["*.deleted_at", "library.Review.removed"]}
