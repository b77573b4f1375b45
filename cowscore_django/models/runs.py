"""Runs and their trials."""

from django.db import models
from django.utils import timezone

from cowscore_django.models.base import PrimaryManager

__all__ = ["Run", "Trial"]


class Run(models.Model):
    """Holds no credential, and nothing that a worker would execute: `agent` is a masked description, or a name."""

    label = models.CharField(max_length=200, unique=True)
    agent_kind = models.CharField(max_length=20)  # command, callable or model
    agent = models.TextField()
    agent_name = models.CharField(max_length=200, blank=True)  # its key in AGENTS, if it has one
    base_url = models.TextField()
    header_names = models.JSONField(default=list, blank=True)
    timeout = models.FloatField()
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = PrimaryManager()

    class Meta:
        ordering = ("-created_at",)

    def __str__(self) -> str:
        return self.label


class Trial(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        COMPLETED = "completed"  # the agent ended by itself; the score says whether it passed
        CRASHED = "crashed"
        TIMED_OUT = "timed_out"
        ERRORED = "errored"  # the task or our machinery failed, not the agent

    run = models.ForeignKey(Run, models.CASCADE, related_name="trials", db_index=False)
    task = models.ForeignKey("cowscore.Task", models.PROTECT, related_name="trials")
    number = models.PositiveIntegerField()
    session = models.OneToOneField("cowscore.Session", models.SET_NULL, null=True, blank=True, related_name="trial")
    status = models.CharField(max_length=20, choices=Status.choices, default=Status.PENDING)
    reason = models.TextField(blank=True)  # why it crashed, timed out or errored
    score = models.JSONField(null=True, blank=True)  # a copy, read only once the session has been pruned

    # All masked, and cut to size.
    stdout = models.TextField(blank=True)
    stderr = models.TextField(blank=True)
    transcript = models.JSONField(default=list, blank=True)  # the model agent's steps; see runs/agents/model_agent.py

    exit_code = models.IntegerField(null=True, blank=True)
    seconds = models.FloatField(null=True, blank=True)
    input_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    output_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    # Who is running it. Only the holder of the claim may record a result; a claim that is not renewed is taken back.
    worker = models.TextField(blank=True)
    claim = models.UUIDField(null=True, blank=True, editable=False)
    claim_until = models.DateTimeField(null=True, blank=True, editable=False)
    attempts = models.PositiveIntegerField(default=0)

    objects = PrimaryManager()

    class Meta:
        ordering = ("id",)
        default_permissions = ()
        constraints = (models.UniqueConstraint(fields=["run", "task", "number"], name="cowscore_trial_number"),)

    def __str__(self) -> str:
        return f"{self.task} #{self.number}"
