# ruff: noqa: DJ008, DJ012
import uuid

from django.contrib.contenttypes.fields import GenericForeignKey, GenericRelation
from django.contrib.contenttypes.models import ContentType
from django.db import models


class Note(models.Model):
    content_type = models.ForeignKey(ContentType, models.CASCADE)
    object_id = models.CharField(max_length=40)
    target = GenericForeignKey()
    text = models.TextField()


class Topic(models.Model):
    name = models.CharField(max_length=40, unique=True)
    related = models.ManyToManyField("self")


class Shelf(models.Model):
    code = models.CharField(max_length=10, unique=True)


class Current(models.Manager):
    def get_queryset(self):
        return super().get_queryset().filter(archived=False, deleted_at=None)


class Item(models.Model):
    title = models.CharField(max_length=80)
    shelf = models.ForeignKey(Shelf, models.SET_NULL, null=True, to_field="code", related_name="items")
    archived = models.BooleanField(default=False)
    deleted_at = models.DateTimeField(null=True)
    topics = models.ManyToManyField(Topic, through="Filing", related_name="items")
    notes = GenericRelation(Note)

    objects = Current()
    everything = models.Manager()

    def __str__(self):
        return self.title


class Book(Item):
    pages = models.IntegerField(default=0)
    price = models.DecimalField(max_digits=6, decimal_places=2, default=0)
    due = models.DateTimeField(null=True)
    details = models.JSONField(default=dict)
    readers = models.ManyToManyField("auth.User")


class Novel(Book):
    class Meta:
        proxy = True


class Filing(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    item = models.ForeignKey(Item, models.CASCADE)
    topic = models.ForeignKey(Topic, models.CASCADE)
    deleted_at = models.DateTimeField(null=True)


class Cover(models.Model):
    book = models.OneToOneField(Book, models.CASCADE)
    colour = models.CharField(max_length=20)
    glossy = models.BooleanField(default=False)


class Review(models.Model):
    book = models.ForeignKey(Book, models.CASCADE, related_name="reviews")
    text = models.TextField()
    stars = models.IntegerField(default=0)
    removed = models.BooleanField(default=False)


if hasattr(models, "CompositePrimaryKey"):  # Django 5.2

    class Loan(models.Model):
        pk = models.CompositePrimaryKey("shelf_id", "day")
        shelf = models.ForeignKey(Shelf, models.CASCADE)
        day = models.DateField()
        copies = models.IntegerField(default=1)


class Edition(models.Model):
    """The settings have comparators for it."""

    number = models.IntegerField(default=1)
    copies_left = models.IntegerField(null=True)
    topic = models.ForeignKey(Topic, models.DO_NOTHING, null=True, related_name="+")
    printed = models.DateTimeField(null=True)
    weight = models.IntegerField(default=0)
    blurb = models.TextField(default="To be written")
    binding = models.CharField(max_length=10, choices=[("hard", "hard"), ("soft", "soft")], default="soft")
    extras = models.JSONField(default=dict)


class Poster(models.Model):
    """The settings have a comparator for the whole model, whose name is also a field's."""

    poster = models.TextField()


class Series(models.Model):
    key = models.CharField(max_length=8)
    name = models.CharField(max_length=40)
    note = models.TextField(null=True)  # noqa: DJ001
    rating = models.FloatField(default=0)


class Volume(models.Model):
    """A link of which a book has one at a time, though no constraint says so."""

    book = models.ForeignKey(Book, models.CASCADE, related_name="volumes")
    series = models.ForeignKey(Series, models.CASCADE)


class Card(models.Model):
    holder = models.CharField(max_length=40)
    token = models.CharField(max_length=60)

    def __str__(self):
        return f"{self.holder} {self.token}"
