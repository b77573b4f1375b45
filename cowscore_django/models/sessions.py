import uuid
from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from cowscore_django.models.base import PrimaryManager
from cowscore_django.rows.tables import Table

__all__ = ["Session"]


class Session(models.Model):
    """Operations update this row with SQL of their own, so save it only with `update_fields`, or use `update()`."""

    class Status(models.TextChoices):
        OPEN = "open"
        FINISHED = "finished"
        SCORED = "scored"
        ERRORED = "errored"
        CONFLICTED = "conflicted"
        EXPIRED = "expired"
        PROMOTED = "promoted"
        DISCARDED = "discarded"

    class Role(models.TextChoices):
        AGENT = "agent"
        REFERENCE = "reference"
        SETUP = "setup"  # a task's `setup`. It ends as discarded, so that it can never be promoted

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    task = models.ForeignKey("cowscore.Task", models.PROTECT, null=True, blank=True, related_name="sessions")
    role = models.CharField(max_length=20, choices=Role.choices, default=Role.AGENT)
    agent = models.CharField(max_length=200, blank=True)
    # NULL rather than a default, so that a worker that is still on older code can open sessions during an upgrade.
    prompt = models.TextField(null=True, blank=True)  # noqa: DJ001 (what the agent was asked, if not a task's prompt)
    requested_by = models.CharField(max_length=200, null=True, blank=True)  # noqa: DJ001
    recorded_by = models.TextField(null=True, editable=False)  # noqa: DJ001 (who records it in a browser)
    is_evaluation = models.BooleanField(null=True, editable=False)  # as a run's trial, it never waits for review
    transcript = models.JSONField(null=True, editable=False)  # masked: the tool calls of `cowscore mcp`
    status = models.CharField(max_length=20, choices=Status.choices, default=Status.OPEN)
    reason = models.TextField(blank=True)  # why it is errored, conflicted, expired or discarded
    answer = models.TextField(null=True, blank=True)  # noqa: DJ001 (no answer is not an empty answer)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True, blank=True)

    frozen_task = models.JSONField(default=dict, blank=True)  # the task as it stood at opening
    findings = models.JSONField(default=dict, blank=True)  # what its expectations found at finishing
    # The session whose changes lie beneath this one's. A reference and an attempt share it, and so see the same keys.
    setup = models.ForeignKey("self", models.PROTECT, null=True, blank=True, editable=False, related_name="built_on")
    schema = models.JSONField(default=dict, blank=True)  # the tables that it changed; read it as `tables`

    operation_count = models.PositiveIntegerField(default=0)  # also the journal's version
    change_count = models.PositiveIntegerField(default=0)
    byte_count = models.PositiveBigIntegerField(default=0)

    # Who may append the next operation, and until when. A lock would be held for ever by a frozen process.
    lease = models.UUIDField(null=True, blank=True, editable=False)
    lease_until = models.DateTimeField(null=True, blank=True, editable=False)

    objects = PrimaryManager()

    class Meta:
        ordering = ("-created_at",)
        indexes = (
            models.Index(fields=["-created_at"], name="cowscore_session_newest"),
            models.Index(fields=["status", "-created_at"], name="cowscore_session_status"),
            models.Index(fields=["agent"], name="cowscore_session_agent"),
        )
        permissions = (("promote_session", "Can promote or discard a session's work"),)

    def __str__(self) -> str:
        return str(self.id)

    @property
    def asked(self) -> str | None:
        """What the agent was asked."""
        return self.prompt or self.frozen_task.get("prompt")

    @property
    def values(self) -> dict[str, Any]:
        """What its task's placeholders stood for, masked: {"bug.title": "Login fails"}."""
        return dict(self.frozen_task.get("instance", {}).get("values", {}))

    @property
    def met_outside(self) -> bool:
        """Whether it is `conflicted` because someone else did its task."""
        return bool(self.findings.get("met_outside"))

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {name: Table.from_json(table) for name, table in self.schema.items()}
