import uuid

from django.db import models
from django.utils import timezone


class Shelf(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=40, unique=True)

    def __str__(self) -> str:
        return self.name


class Item(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    shelf = models.ForeignKey(Shelf, models.PROTECT)
    number = models.IntegerField()
    batch = models.IntegerField(db_index=True)  # a hundred rows in each
    title = models.CharField(max_length=80)
    summary = models.TextField(blank=True)
    status = models.CharField(max_length=20, default="new")
    colour = models.CharField(max_length=20, default="grey")
    owner = models.CharField(max_length=20, default="stores")
    note = models.TextField(null=True)  # noqa: DJ001 (to see whether it can be emptied)
    stock = models.IntegerField(default=0)
    position = models.IntegerField(default=0)
    weight = models.FloatField(default=1)
    rating = models.SmallIntegerField(default=0)
    price = models.DecimalField(max_digits=8, decimal_places=2, default=0)
    active = models.BooleanField(default=True)
    featured = models.BooleanField(default=False)
    due = models.DateField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    tags = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.title


class Ticket(models.Model):
    """With Django's default key."""

    title = models.CharField(max_length=80)

    def __str__(self) -> str:
        return self.title
