"""What scoring stores. Every text and value here was masked first, and none of it is markup."""

from typing import Any

from django.db import models
from django.utils import timezone

from cowscore_django.models.base import PrimaryManager

__all__ = ["ComparedRow", "OperationScore", "Score", "Snapshot"]


class Score(models.Model):
    session = models.OneToOneField("cowscore.Session", models.CASCADE, primary_key=True, related_name="score")
    passed = models.BooleanField()
    overall = models.FloatField()
    structure = models.FloatField()
    content = models.FloatField()
    precision = models.FloatField()
    recall = models.FloatField()
    f1 = models.FloatField()
    efficiency = models.FloatField()
    matched = models.PositiveIntegerField()
    wrong = models.PositiveIntegerField(default=0)  # of the matched rows, those with a wrong value
    missing = models.PositiveIntegerField()
    extra = models.PositiveIntegerField()
    feedback = models.TextField()  # one sentence or two on each line

    first_wrong = models.PositiveIntegerField(null=True)  # the number of the first operation to blame for a failure
    answer_ok = models.BooleanField(null=True)  # None when the task asks for no answer
    expectations = models.JSONField(default=list)  # each has name, met and detail

    # The alternative that counted. No constraint: its id stays on record after the reference is pruned.
    reference = models.ForeignKey(
        "cowscore.Session", models.DO_NOTHING, null=True, related_name="scores_against", db_constraint=False
    )
    stale = models.BooleanField(default=False)  # that reference's rows had changed in production
    warnings = models.JSONField(
        default=list
    )  # sentences about the task, its references or the host; not about the agent

    # reads:     {"total": int, "repeated": [number], "empty": [number], "gave_up": bool}
    # errors:    {"failed": int, "recovered": int, "repeated": int, "gave_up": int}
    # integrity: [{"operation": number, "constraint": str, "sqlstate": str}]
    # order:     [{"expectation": name, "after": name, "operation": number}]
    # impact:    {"rows": int, "users": int, "weighted": float, "harm": float, "worst": [number]}, worst first
    diagnosis = models.JSONField(default=dict)
    custom = models.JSONField(default=dict)  # SCORERS: name to figure, or to None where the function failed
    # The differences that did not count. Each has model, field, rule and evidence. NULL in an older score.
    excused = models.JSONField(null=True)
    scored_at = models.DateTimeField(default=timezone.now)

    objects = PrimaryManager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{'passed' if self.passed else 'failed'}, {self.overall:.2f}"

    def as_json(self) -> dict[str, Any]:
        names = [field.name for field in self._meta.fields if not field.is_relation and field.name != "scored_at"]
        reference = str(self.reference_id) if self.reference_id else None
        return {name: getattr(self, name) for name in names} | {"reference": reference, "excused": self.excused or []}


class OperationScore(models.Model):
    """
    Each of `findings` has `kind` and `text`, a sentence. Some kinds have more:

    ignored_field     fields: request fields that were accepted and written nowhere
    ignored_filter    fields, misled: a read's filters that were not applied, and the operations that this misled
    no_change         a write that answered 2xx and changed nothing
    dropped_redirect  location: a write that was redirected, and lost
    unknown_endpoint  no URL pattern matched, or it does not take this method
    refused           status, fields: any other 4xx or errors inside a 200, and the fields that it names
    server_error      status
    rejected          rules: the policies that undid it
    constraint        constraint, sqlstate: one that the operation ran into, caught or not
    repeated_request  of: the number of the same request, which had failed already
    repeated_read     of: the number of the same read, with nothing written since
    empty_search      a read that found nothing
    wrong_value       model, fields, rows
    extra_row         model, action, rows
    wrong_effect      it sent an e-mail or a call that the task does not ask for
    forbidden         it did or tried what the task's `forbid` lists
    failed_check      one of the task's `checks` fails from this operation on
    undone            by: the number of the operation that took its work back
    order             expectation, after
    """

    class Verdict(models.TextChoices):
        HELPFUL = "helpful"
        HARMFUL = "harmful"
        WASTED = "wasted"
        READ = "read"
        FAILED = "failed"
        REJECTED = "rejected"

    class Cause(models.TextChoices):
        INTERFACE = "interface"
        LOGIC = "logic"
        TOOL_SURFACE = "tool_surface"

    class Recovery(models.TextChoices):
        RECOVERED = "recovered"
        REPEATED = "repeated"
        GAVE_UP = "gave_up"

    operation = models.OneToOneField("cowscore.Operation", models.CASCADE, primary_key=True, related_name="score")
    verdict = models.CharField(max_length=20, choices=Verdict.choices)
    cause = models.CharField(max_length=20, choices=Cause.choices, blank=True)
    structure = models.FloatField()  # its change to the running structure score
    content = models.FloatField(null=True)  # None when it was the last to write no matched row
    utility = models.FloatField()  # its change to the running overall score
    running = models.FloatField(default=0)  # the overall score, had the session stopped here
    findings = models.JSONField(default=list)
    recovery = models.CharField(max_length=20, choices=Recovery.choices, blank=True)  # of a failed or rejected one
    rows = models.PositiveIntegerField(default=0)  # scored rows that it touched
    users = models.PositiveIntegerField(default=0)  # distinct users that those rows belong to
    weighted = models.FloatField(default=0)  # those rows, by WEIGHTS
    harm = models.FloatField(default=0)  # the rows that it left wrong or extra, by WEIGHTS: rank mistakes by this

    objects = PrimaryManager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.verdict

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "cause": self.cause or None,
            **{name: getattr(self, name) for name in ("structure", "content", "utility", "running", "findings")},
            "recovery": self.recovery or None,
            "impact": {name: getattr(self, name) for name in ("rows", "users", "weighted", "harm")},
        }


class ComparedRow(models.Model):
    """One row of the two outcomes, side by side. Wrong rows come first, then missing, extra and matched ones."""

    class State(models.TextChoices):
        MATCHED = "matched"
        WRONG = "wrong"  # matched, with a wrong value
        MISSING = "missing"
        EXTRA = "extra"

    id = models.BigAutoField(primary_key=True)
    score = models.ForeignKey(Score, models.CASCADE, related_name="rows", db_index=False)
    position = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State.choices)
    action = models.CharField(max_length=10)  # insert, update or delete; a soft delete is a delete
    table = models.TextField()
    model = models.TextField(blank=True)
    key = models.JSONField(default=dict)  # empty for a new row that is missing
    name = models.TextField()  # 'issue "WEB-7 Repair login"'
    operation = models.PositiveIntegerField(null=True)  # the number of the one to blame, or else the last to write it
    expectation = models.TextField(blank=True)  # its name; empty when the row comes from a reference
    similarity = models.FloatField(null=True)  # None when missing or extra
    # Each has field and ok, and whichever of before, expected, actual and operation apply. The values are text to
    # show, with names in place of keys, or None for NULL. For a wrong document, they are the parts that `at` names.
    fields = models.JSONField(default=list)

    objects = PrimaryManager()

    class Meta:
        ordering = ("position",)
        default_permissions = ()
        indexes = (models.Index(fields=["score", "position"], name="cowscore_comparedrow_order"),)

    def __str__(self) -> str:
        return f"{self.state}: {self.name}"


class Snapshot(models.Model):
    """What scores and pages need beside the journal, as it stood at finishing. Name rows with `storage.names_for`."""

    session = models.OneToOneField("cowscore.Session", models.CASCADE, primary_key=True, related_name="snapshot")
    names = models.JSONField(default=dict)  # table, then key, to the name of a row that was written or pointed at
    traits = models.JSONField(default=dict)  # table to `scoring.traits.Traits`: what its model says of its columns
    settings = models.JSONField(default=dict)  # the COWSCORE keys that a score depends on
    references = models.JSONField(null=True)  # pinned at the first scoring, if the task had none at opening
    evidence = models.JSONField(null=True)  # what the real data and re-runs showed, if the journals were not enough

    objects = PrimaryManager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"snapshot of {self.session_id}"
