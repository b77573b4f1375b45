import sys
from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import post_migrate

# These register system checks and signal receivers as they are imported.
_REGISTERING = ("checks", "effects.checks", "policies.checks", "promotion.receivers", "runs.checks")
# And these Celery tasks. A worker has imported Celery by now, and a host without it is spared the memory.
_TASKS = ("tasks",)


class CowscoreConfig(AppConfig):
    name = "cowscore_django"
    label = "cowscore"
    verbose_name = "Cowscore"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from cowscore_django.capture import triggers
        from cowscore_django.conf import config
        from cowscore_django.protocols import registry
        from cowscore_django.sessions import readiness

        config.cache_clear()  # the client may have asked before there were settings
        registry.use(lambda: config().protocols)
        readiness.prepare()
        post_migrate.connect(triggers.after_migrate, sender=self)
        for module in _REGISTERING + (_TASKS if "celery" in sys.modules else ()):
            import_module(f"{self.name}.{module}")
