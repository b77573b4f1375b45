from django.db import models
from django.utils import timezone

from cowscore_django.models.base import PrimaryManager

__all__ = ["Reference", "Task"]


class Task(models.Model):
    slug = models.SlugField(max_length=200, unique=True)
    prompt = models.TextField()
    tags = models.JSONField(default=list, blank=True)
    # The rest of its entry in the task file. Not masked: show it with `suites.as_yaml`.
    definition = models.JSONField(default=dict, blank=True)
    source = models.TextField(blank=True)  # the file and line that it was loaded from
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    objects = PrimaryManager()

    class Meta:
        ordering = ("slug",)

    def __str__(self) -> str:
        return self.slug


class Reference(models.Model):
    """
    How a session stands as a task's reference. A finished session of role `reference` counts without a row here, so
    ask `suites.references_of` rather than this table.
    """

    class Kind(models.TextChoices):
        RECORDED = "recorded"
        REPLAYED = "replayed"
        ADOPTED = "adopted"

    id = models.BigAutoField(primary_key=True)
    task = models.ForeignKey(Task, models.CASCADE, related_name="+", db_index=False)
    session = models.ForeignKey("cowscore.Session", models.CASCADE, related_name="references")
    kind = models.CharField(max_length=20, choices=Kind.choices)
    script = models.CharField(max_length=64, blank=True)  # a replay's requests, as a digest
    failure = models.TextField(blank=True)  # why a replay stopped short
    decided_by = models.TextField(blank=True)  # who last adopted or retired it
    created_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True, blank=True)

    objects = PrimaryManager()

    class Meta:
        default_permissions = ("change",)  # to record, adopt and retire references
        constraints = (models.UniqueConstraint(fields=["task", "session"], name="cowscore_reference_once"),)

    def __str__(self) -> str:
        return f"{self.kind} reference {self.session_id}"
