import secrets

from django.contrib.contenttypes.fields import GenericForeignKey, GenericRelation
from django.contrib.contenttypes.models import ContentType
from django.db import models
from mptt.models import MPTTModel
from treebeard.al_tree import AL_Node
from treebeard.mp_tree import MP_Node
from treebeard.ns_tree import NS_Node

from tests.promotion.salted import SaltedField

try:
    from treebeard.ltree import LT_Node
except ImportError:  # the last treebeard for Django 4.2 has none, and its tests are skipped
    LT_Node = MP_Node


class Named(models.Model):
    name = models.TextField()

    class Meta:
        abstract = True

    def __str__(self):
        return self.name


class Mptt(Named, MPTTModel):
    up = models.ForeignKey("self", models.CASCADE, null=True, db_column="above")

    class MPTTMeta:
        parent_attr = "up"
        right_attr = "high"


class Sorted(Named, MPTTModel):
    parent = models.ForeignKey("self", models.CASCADE, null=True)

    class MPTTMeta:
        order_insertion_by = ["name"]


class Path(Named, MP_Node):
    pass


class Nested(Named, NS_Node):
    pass


class Ltree(Named, LT_Node):
    pass


class Adjacent(Named, AL_Node):
    parent = models.ForeignKey("self", models.CASCADE, null=True)
    sib_order = models.PositiveIntegerField()


class Person(Named):
    boss = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")


class Note(Named):
    content_type = models.ForeignKey(ContentType, models.CASCADE)
    object_id = models.IntegerField()
    about = GenericForeignKey()


class Product(Named):
    city = models.TextField(default="")
    iban = SaltedField(default="")
    token = SaltedField(default="")
    digest = models.TextField(default="")
    stock = models.IntegerField(default=10)
    tickets = models.IntegerField(default=2)
    rank = models.IntegerField(default=0)
    sold = models.BooleanField(default=False)
    updated_by = models.TextField(default="")
    deleted = models.BooleanField(default=False)
    buyers = models.ManyToManyField(Person, related_name="bought")
    owners = models.ManyToManyField(Person, through="Ownership", related_name="owned")
    notes = GenericRelation(Note)

    def save(self, **options):
        self.digest, self.updated_by = secrets.token_hex(4), secrets.token_hex(4)
        super().save(**options)


class Ownership(models.Model):
    product = models.ForeignKey(Product, models.CASCADE)
    person = models.ForeignKey(Person, models.CASCADE)
    deleted = models.BooleanField(default=False)

    def __str__(self):
        return f"ownership {self.pk}"


class Part(Named):
    product = models.ForeignKey(Product, models.CASCADE, null=True, db_constraint=False)
