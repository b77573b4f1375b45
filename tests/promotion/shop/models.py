from django.contrib.contenttypes.fields import GenericForeignKey, GenericRelation
from django.contrib.contenttypes.models import ContentType
from django.db import models
from django.db.models.functions import Lower


class Row(models.Model):
    class Meta:
        abstract = True

    def __str__(self):
        return f"{type(self).__name__} {self.pk}"


class Shelf(Row):
    name = models.TextField(unique=True)
    stock = models.IntegerField(default=0)  # kept by the trigger
    featured = models.ForeignKey("Item", models.SET_NULL, null=True, related_name="+")


class Tag(Row):
    name = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="tag_name")]


class Item(Row):
    shelf = models.ForeignKey(Shelf, models.CASCADE)
    code = models.TextField(unique=True)
    price = models.DecimalField(max_digits=8, decimal_places=2, default=0)
    data = models.JSONField(null=True)
    weight = models.FloatField(default=0)
    sold_at = models.DateTimeField(null=True)
    tags = models.ManyToManyField(Tag)


class PriceLog(Row):
    item = models.BigIntegerField()
    price = models.DecimalField(max_digits=8, decimal_places=2, null=True)


class Note(Row):
    kind = models.ForeignKey(ContentType, models.CASCADE)
    about_id = models.TextField()
    about = GenericForeignKey("kind", "about_id")


class Booking(Row):
    starts = models.IntegerField()
    ends = models.IntegerField()
    notes = GenericRelation(Note, "about_id", "kind")
