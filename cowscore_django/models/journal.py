"""The journal. `journal/` appends to these tables with SQL of its own: keep the two in step."""

from typing import cast

from django.db import models

from cowscore_django.models.base import PrimaryManager
from cowscore_django.protocols import Exchange, exchange_of
from cowscore_django.rows.changes import Action, RowChange

__all__ = ["Change", "Checkpoint", "Effect", "Operation", "SealedRequest"]


class Operation(models.Model):
    """Everything here was masked before it was stored."""

    class Decision(models.TextChoices):
        FLAG = "flag"
        CONFIRM = "confirm"
        REJECT = "reject"  # undone: its changes and effects are only a record of the attempt

    id = models.UUIDField(primary_key=True)
    session = models.ForeignKey("cowscore.Session", models.CASCADE, related_name="operations", db_index=False)
    number = models.PositiveIntegerField()
    label = models.TextField(blank=True)
    method = models.TextField(blank=True)  # empty for ORM code in `operation()`
    path = models.TextField(blank=True)
    query = models.TextField(blank=True)
    route = models.TextField(blank=True)  # the URL pattern, "/api/issues/{pk}/"; empty when none matched
    request_headers = models.JSONField(default=dict)
    request_body = models.JSONField(null=True)  # JSON or a form, parsed; otherwise text, cut short
    status_code = models.PositiveSmallIntegerField(null=True)  # ORM code: 200, or 500 when it raised
    response_headers = models.JSONField(default=dict)
    response_body = models.JSONField(null=True)  # JSON, parsed when small; otherwise text, and its errors
    actor = models.TextField(blank=True)  # the primary key of the host's user
    actor_name = models.TextField(blank=True)
    error = models.TextField(blank=True)  # an exception that the host did not catch
    # Each has sql, params, ms, rows, model, caller and origin; a failed one has error, sqlstate and constraint too.
    statements = models.JSONField(default=list)
    attempts = models.PositiveSmallIntegerField(default=1)  # above 1: it gave way to others and was run again
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField()
    decision = models.CharField(max_length=20, choices=Decision.choices, blank=True)  # the strictest ruling
    rulings = models.JSONField(default=list)  # each has rule, decision and reason
    promoted_at = models.DateTimeField(null=True, blank=True)

    objects = PrimaryManager()

    class Meta:
        ordering = ("number",)
        default_permissions = ()
        constraints = (models.UniqueConstraint(fields=["session", "number"], name="cowscore_operation_number"),)

    def __str__(self) -> str:
        return f"{self.method} {self.path}" if self.method else self.label or f"operation {self.number}"

    def as_exchange(self) -> Exchange:
        return exchange_of(self)


class Change(models.Model):
    """The fields are those of `rows.changes.RowChange`. Values are not masked: see `host.secrets.shown`."""

    id = models.BigAutoField(primary_key=True)
    operation = models.ForeignKey(Operation, models.CASCADE, related_name="changes", db_index=False)
    position = models.PositiveIntegerField()
    table = models.TextField()
    model = models.TextField(blank=True)
    action = models.CharField(max_length=10)
    key = models.JSONField()
    before = models.JSONField()
    after = models.JSONField()
    context = models.JSONField()
    derived = models.BooleanField(default=False)
    origin = models.TextField(blank=True)

    objects = PrimaryManager()

    class Meta:
        ordering = ("position",)
        default_permissions = ()
        indexes = (models.Index(fields=["operation", "position"], name="cowscore_change_order"),)

    def __str__(self) -> str:
        return f"{self.action} {self.model or self.table}"

    def as_row_change(self) -> RowChange:
        action = cast(Action, self.action)
        return RowChange(self.table, action, self.key, self.before, self.after, self.context, self.derived, self.origin)


class Effect(models.Model):
    id = models.BigAutoField(primary_key=True)
    session = models.ForeignKey("cowscore.Session", models.CASCADE, related_name="effects", db_index=False)
    operation = models.ForeignKey(Operation, models.CASCADE, related_name="effects")
    position = models.PositiveIntegerField()
    kind = models.CharField(max_length=20)
    state = models.CharField(max_length=20)  # what became of it; "undone" when its operation was rejected
    summary = models.TextField()  # masked
    detail = models.JSONField(default=dict)  # masked
    key = models.TextField(blank=True)  # what an overlay looks it up by; never shown
    payload = models.BinaryField(null=True)  # what was kept aside, to read back or to release; never shown

    objects = PrimaryManager()

    class Meta:
        ordering = ("position",)
        default_permissions = ()
        indexes = (models.Index(fields=["session", "kind"], name="cowscore_effect_kind"),)

    def __str__(self) -> str:
        return f"{self.kind}: {self.summary}"


class Checkpoint(models.Model):
    """The net of an open session up to one operation, so that a rebuild need not read its whole history. A cache."""

    session = models.OneToOneField("cowscore.Session", models.CASCADE, primary_key=True, related_name="+")
    number = models.PositiveIntegerField()
    rows = models.TextField()

    objects = PrimaryManager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"checkpoint at operation {self.number}"


class SealedRequest(models.Model):
    """With RERUN, an operation's whole request, encrypted. `reruns.seals` opens it, and nothing shows it."""

    operation = models.OneToOneField(Operation, models.CASCADE, primary_key=True, related_name="+")
    sealed = models.BinaryField()

    objects = PrimaryManager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"request of operation {self.operation_id}"
