"""The tables that the ORM can describe. schema.sql adds the rest, and the triggers."""

from django.db import models


class Named(models.Model):
    class Meta:
        abstract = True

    def __str__(self):
        return f"{type(self).__name__} {self.pk}"


class Shelf(Named):
    id = models.IntegerField(primary_key=True)
    name = models.TextField(unique=True)
    book_count = models.IntegerField(default=0)  # kept by a trigger


class Tag(Named):
    slug = models.TextField(primary_key=True)
    rank = models.IntegerField(unique=True)


class Book(Named):
    id = models.IntegerField(primary_key=True)
    shelf = models.ForeignKey(Shelf, models.CASCADE)
    title = models.TextField()
    pages = models.PositiveIntegerField(default=1)
    tags = models.ManyToManyField(Tag)


class Novel(Book):
    hero = models.TextField()


class Account(Named):
    name = models.TextField()
    password = models.TextField(default="")
    api_token = models.TextField(default="")
    last_seen = models.IntegerField(default=0)
    balance = models.IntegerField(default=0)


class Visit(Named):
    account = models.ForeignKey(Account, models.CASCADE)


class ShownStock(Named):
    number = models.IntegerField(primary_key=True)
    quantity = models.IntegerField()

    class Meta:
        managed = False
        db_table = "shown_stock"  # a view
