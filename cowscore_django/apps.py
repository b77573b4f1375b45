from django.apps import AppConfig


class CowscoreConfig(AppConfig):
    name = "cowscore_django"
    label = "cowscore"
    verbose_name = "Cowscore"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from cowscore_django import effects

        effects.install()
