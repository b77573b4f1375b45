"""What awaits review, what a promotion still has to release, and the record of who did and approved what."""

from django.db import models
from django.utils import timezone

from cowscore_django.models.base import PrimaryManager

__all__ = ["AuditEntry", "Release", "Review"]


class Review(models.Model):
    """A digest of a session's journal, so that the review queue and the audit need not read it again."""

    session = models.OneToOneField("cowscore.Session", models.CASCADE, primary_key=True, related_name="review")
    audited = models.PositiveIntegerField(default=0)  # the last operation that the audit has seen
    waiting = models.PositiveIntegerField(default=0)  # operations that are left to decide
    to_confirm = models.PositiveIntegerField(default=0)
    flagged = models.PositiveIntegerField(default=0)
    rejected = models.PositiveIntegerField(default=0)
    summary = models.TextField(blank=True)  # what the waiting operations change
    # These may be NULL so that a worker that is still on older code can write a row during an upgrade.
    headline = models.TextField(null=True, blank=True)  # noqa: DJ001 (the same, in the host's own words)
    checked_at = models.DateTimeField(null=True, blank=True)  # the last dry run of all that waits
    conflicts = models.PositiveIntegerField(null=True, blank=True)  # that it met; NULL if it could not be made
    finding = models.TextField(null=True, blank=True)  # noqa: DJ001 (its first conflict, or why it was not made)

    objects = PrimaryManager()

    class Meta:
        verbose_name_plural = "review queue"
        default_permissions = ()

    def __str__(self) -> str:
        return f"review of {self.session_id}"


class Release(models.Model):
    """The outbox: written in the promotion's transaction, and deleted once its effect has been released."""

    id = models.BigAutoField(primary_key=True)
    session = models.ForeignKey("cowscore.Session", models.CASCADE, related_name="releases")
    effect = models.OneToOneField("cowscore.Effect", models.CASCADE, related_name="+")
    error = models.TextField(blank=True)  # why the last attempt failed; masked

    objects = PrimaryManager()

    class Meta:
        ordering = ("id",)
        default_permissions = ()

    def __str__(self) -> str:
        return f"release of effect {self.effect_id}"


class AuditEntry(models.Model):
    """Holds masked copies and no foreign key, so that it outlives its session."""

    class Event(models.TextChoices):
        DID = "did"  # an operation wrote, inside its session
        ATTEMPTED = "attempted"  # a policy rejected an operation
        PROMOTED = "promoted"
        REFUSED = "refused"  # a promotion was asked for, and nothing was written
        DISCARDED = "discarded"
        COMMENTED = "commented"  # a reviewer came to decide, and someone else had

    id = models.BigAutoField(primary_key=True)
    at = models.DateTimeField(default=timezone.now)
    event = models.CharField(max_length=20, choices=Event.choices)
    session_id = models.UUIDField(db_index=True)
    agent = models.CharField(max_length=200, blank=True)
    task = models.TextField(blank=True)
    number = models.PositiveIntegerField(null=True, blank=True)  # of the operation; none for the whole session
    request = models.TextField(blank=True)
    actor = models.TextField(blank=True)  # the host's user that the agent acted as
    reviewer = models.TextField(blank=True)  # empty when no person decided
    reviewer_key = models.TextField(blank=True)
    comment = models.TextField(blank=True)
    summary = models.TextField(blank=True)
    labels = models.JSONField(default=list, blank=True)  # of the models that it changed
    rulings = models.JSONField(default=list, blank=True)
    changes = models.JSONField(default=list, blank=True)  # where it was promoted or ruled on
    # NULL in an entry of release 0.1.0, which also kept only 20 changes, with their values cut short.
    effects = models.JSONField(null=True, blank=True)
    headline = models.TextField(null=True, blank=True)  # noqa: DJ001 (the summary, in the host's own words)
    asked = models.TextField(null=True, blank=True)  # noqa: DJ001 (on a decision: what the agent was asked)
    requested_by = models.TextField(null=True, blank=True)  # noqa: DJ001

    objects = PrimaryManager()

    class Meta:
        ordering = ("-at", "-id")
        verbose_name_plural = "audit"
        default_permissions = ("view",)
        indexes = (
            models.Index(fields=["-at", "-id"], name="cowscore_audit_newest"),
            models.Index(fields=["agent"], name="cowscore_audit_agent"),
        )

    def __str__(self) -> str:
        return f"{self.event}: {self.request or self.session_id}"
