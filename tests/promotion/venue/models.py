import uuid

from django.db import models
from mptt.models import MPTTModel

from tests.promotion.salted import SaltedField


class Show(models.Model):
    name = models.TextField(unique=True)
    price = models.IntegerField(default=20)
    left = models.IntegerField(default=10)
    likes = models.IntegerField(default=0)
    rank = models.IntegerField(default=0)
    extras = models.JSONField(default=dict)
    blurb = models.TextField(null=True)  # noqa: DJ001
    door_code = SaltedField(default="")
    cast = models.ManyToManyField("Actor")
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self):
        return self.name


class Actor(models.Model):
    name = models.TextField(unique=True)

    def __str__(self):
        return self.name


class Ticket(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    show = models.ForeignKey(Show, models.CASCADE)
    number = models.IntegerField()
    holder = models.TextField()
    price = models.IntegerField()
    code = models.TextField()
    paid = models.BooleanField(default=False)
    expires = models.DateTimeField()

    def __str__(self):
        return f"ticket {self.number}"


class Remark(models.Model):
    text = models.TextField()

    def __str__(self):
        return self.text


class Booking(models.Model):
    guest = models.ForeignKey("auth.User", models.CASCADE, null=True)
    invoice = models.BigIntegerField(default=0)
    folder = models.TextField(default="")
    token = models.TextField(default="")
    job = models.TextField(default="")
    iban = SaltedField(default="")
    due = models.DateTimeField(null=True)

    def __str__(self):
        return self.job


class Genre(MPTTModel):
    name = models.TextField()
    parent = models.ForeignKey("self", models.CASCADE, null=True)

    def __str__(self):
        return self.name


class Letter(models.Model):
    """What the mail backend has sent."""

    subject = models.TextField()

    def __str__(self):
        return self.subject
