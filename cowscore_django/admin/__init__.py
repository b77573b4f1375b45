"""Our pages in the host's admin. Django's autodiscovery imports this."""

from django.apps import apps
from django.contrib import admin


def register(site: admin.AdminSite) -> None:
    """Put our pages on an admin site other than the project's default one, which has them already."""
    for model, pages in admin.site._registry.items():
        if model._meta.app_label == "cowscore" and not site.is_registered(model):
            site.register(model, type(pages))


if apps.is_installed("django.contrib.admin"):  # the middleware imports `banner` whether it is or not
    from cowscore_django import models
    from cowscore_django.admin.audit import AuditAdmin
    from cowscore_django.admin.review.queue import ReviewAdmin
    from cowscore_django.admin.runs import RunAdmin
    from cowscore_django.admin.sessions import SessionAdmin
    from cowscore_django.admin.tasks import TaskAdmin

    admin.site.register(models.Session, SessionAdmin)
    admin.site.register(models.Task, TaskAdmin)
    admin.site.register(models.Run, RunAdmin)
    admin.site.register(models.Review, ReviewAdmin)
    admin.site.register(models.AuditEntry, AuditAdmin)
