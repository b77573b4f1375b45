from typing import Any, ClassVar, TypeVar

from django.contrib.auth.models import User
from django.contrib.postgres.fields import ArrayField
from django.db import connection, models, transaction
from django.utils import timezone
from typing_extensions import Self

Row = TypeVar("Row", bound=models.Model)


class LiveManager(models.Manager[Row]):
    def get_queryset(self) -> models.QuerySet[Row]:
        return super().get_queryset().filter(deleted_at=None)


class Project(models.Model):
    key = models.SlugField(max_length=8, unique=True)
    name = models.CharField(max_length=80)
    description = models.TextField(blank=True)
    lead = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class State(models.Model):
    name = models.CharField(max_length=40, unique=True)
    closed = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class Label(models.Model):
    name = models.CharField(max_length=40, unique=True)
    color = models.CharField(max_length=7, default="#808080")
    description = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class Cycle(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="cycles")
    name = models.CharField(max_length=80)
    starts_on = models.DateField()
    ends_on = models.DateField()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="cycle_name_in_project")]

    def __str__(self) -> str:
        return self.name


class Priority(models.TextChoices):
    NONE = "none"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    URGENT = "urgent"


class Issue(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="issues")
    number = models.PositiveIntegerField(editable=False)
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    priority = models.CharField(max_length=8, choices=Priority.choices, default=Priority.NONE)
    state = models.ForeignKey(State, models.PROTECT, related_name="issues")
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children")
    cycle = models.ForeignKey(Cycle, models.SET_NULL, null=True, blank=True, related_name="issues")
    labels = models.ManyToManyField(Label, blank=True, related_name="issues")
    assignees = models.ManyToManyField(User, blank=True, related_name="issues")
    watchers = ArrayField(models.EmailField(), default=list, blank=True, help_text="Addresses that hear of comments.")
    estimate = models.PositiveSmallIntegerField(null=True, blank=True, help_text="In points.")
    due_date = models.DateField(null=True, blank=True)
    sort_order = models.FloatField(default=0)
    completed_at = models.DateTimeField(null=True, blank=True, editable=False)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="+")
    updated_by = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)
    deleted_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects: ClassVar[LiveManager[Self]] = LiveManager()
    with_deleted: ClassVar[models.Manager["Issue"]] = models.Manager()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["project", "number"], name="issue_number")]

    def __str__(self) -> str:
        return f"{self.key} {self.title}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.completed_at = (self.completed_at or timezone.now()) if self.state.closed else None
        if self.number:
            super().save(*args, **kwargs)
            return
        # Only this lock keeps numbers unique: as in many real trackers, no constraint does.
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [self.project_id])
            last = Issue.with_deleted.filter(project=self.project_id).aggregate(last=models.Max("number"))["last"]
            self.number = (last or 0) + 1
            self.sort_order = self.sort_order or self.number * 1000
            super().save(*args, **kwargs)

    @property
    def key(self) -> str:
        return f"{self.project.key}-{self.number}"


class Comment(models.Model):
    issue = models.ForeignKey(Issue, models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="+")
    body = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)
    deleted_at = models.DateTimeField(null=True, blank=True, editable=False)

    objects: ClassVar[LiveManager[Self]] = LiveManager()
    with_deleted: ClassVar[models.Manager["Comment"]] = models.Manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.body[:60]


class Attachment(models.Model):
    issue = models.ForeignKey(Issue, models.CASCADE, related_name="attachments")
    file = models.FileField(upload_to="attachments")
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.file.name or ""


class Activity(models.Model):
    """An issue's history, written by a background task."""

    issue = models.ForeignKey(Issue, models.CASCADE, related_name="activities")
    actor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    verb = models.CharField(max_length=20)
    changed = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "activities"

    def __str__(self) -> str:
        return f"{self.verb} issue {self.issue_id}"
