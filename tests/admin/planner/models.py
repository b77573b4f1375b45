# ruff: noqa: DJ008
import uuid

from django.db import models


class Base(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)
    deleted_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True


class Named(Base):
    name = models.TextField()

    class Meta:
        abstract = True

    def __str__(self):
        return self.name


class Person(Named):
    pass


class Space(Named):
    pass


class Scoped(models.Model):
    project = models.ForeignKey(Space, models.CASCADE, related_name="+")
    workspace = models.ForeignKey(Space, models.CASCADE, related_name="+")
    created_by = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    updated_by = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")

    class Meta:
        abstract = True


class Tag(Named):
    pass


class Ticket(Named, Scoped):
    due = models.DateField("Target Date", null=True)
    assignees = models.ManyToManyField(Person, through="TicketAssignee", through_fields=("ticket", "assignee"))
    labels = models.ManyToManyField(Tag, through="TicketLabel")


class TicketAssignee(Base, Scoped):
    ticket = models.ForeignKey(Ticket, models.CASCADE)
    assignee = models.ForeignKey(Person, models.CASCADE)
    role = models.IntegerField(default=1, choices=[(1, "Helper"), (2, "Lead")])


class TicketLabel(Base, Scoped):
    ticket = models.ForeignKey(Ticket, models.CASCADE)
    label = models.ForeignKey(Tag, models.CASCADE)
