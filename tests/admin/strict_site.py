"""evalsite as an awkward host: an admin site of its own under another name, gzip, and a strict content policy."""

from django.contrib.admin import AdminSite
from django.contrib.admin.apps import AdminConfig

from evalsite.settings import *  # noqa: F403
from evalsite.settings import INSTALLED_APPS, MIDDLEWARE


class Office(AdminSite):
    site_header = "Back office"

    def __init__(self):
        super().__init__(name="office")


class OfficeConfig(AdminConfig):
    default_site = f"{__name__}.Office"


def content_policy(get_response):
    def middleware(request):
        response = get_response(request)
        ours = request.path.startswith("/admin/")
        response.setdefault("Content-Security-Policy", "default-src 'self'" if ours else "default-src 'none'")
        return response

    return middleware


INSTALLED_APPS = [f"{__name__}.OfficeConfig", *INSTALLED_APPS[1:]]
MIDDLEWARE = [
    MIDDLEWARE[0],
    "django.middleware.gzip.GZipMiddleware",
    "django.middleware.http.ConditionalGetMiddleware",
    f"{__name__}.content_policy",
    *MIDDLEWARE[1:],
]
ROOT_URLCONF = "tests.admin.strict_urls"
