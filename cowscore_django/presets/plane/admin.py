from importlib import import_module

from django.contrib.admin.apps import SimpleAdminConfig


class PlaneAdminConfig(SimpleAdminConfig):
    """Django's admin with cowscore's pages alone, and without the admin's system checks.

    One of those imports every middleware. In Plane's Celery worker, that would register the task `process_logs`, which
    stores each request's API key in clear text.
    """

    def ready(self) -> None:
        import_module("cowscore_django.admin")
