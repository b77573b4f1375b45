"""A small billing app, with the habits that real ones have: derived numbers, random codes, JSON and a natural key."""

import secrets

from django.contrib.auth.models import User
from django.db import models


class Customer(models.Model):
    name = models.CharField(max_length=80)
    email = models.EmailField()
    address = models.TextField(blank=True)
    remarks = models.TextField(blank=True, null=True)  # noqa: DJ001 - a form writes "" where the seed left NULL
    preferences = models.JSONField(default=dict, blank=True)

    def __str__(self):
        return self.name


class Product(models.Model):
    name = models.CharField(max_length=80)
    description = models.TextField(blank=True)
    price = models.DecimalField(max_digits=8, decimal_places=2)
    stock = models.IntegerField(default=0)

    def __str__(self):
        return self.name


class Invoice(models.Model):
    number = models.CharField(max_length=12, editable=False)
    payment_code = models.CharField(max_length=12, editable=False)
    customer = models.ForeignKey(Customer, models.PROTECT)
    status = models.CharField(max_length=8, default="open", choices=[(name, name) for name in ("open", "paid", "void")])
    due = models.DateField()
    memo = models.TextField(blank=True)
    total = models.DecimalField(max_digits=10, decimal_places=2, default=0, editable=False)
    raised_by = models.ForeignKey(User, models.SET_NULL, null=True, editable=False)
    modified = models.DateTimeField(auto_now=True)

    def __str__(self):
        return self.number

    def save(self, *args, **kwargs):
        super().save(*args, **kwargs)
        if not self.number:
            self.number, self.payment_code = f"INV-{100000 + self.pk}", secrets.token_hex(4).upper()
            super().save(update_fields=["number", "payment_code"])


class Line(models.Model):
    invoice = models.ForeignKey(Invoice, models.CASCADE, related_name="lines")
    product = models.ForeignKey(Product, models.PROTECT)
    quantity = models.PositiveIntegerField()

    def __str__(self):
        return f"{self.quantity} × {self.product}"


class Setting(models.Model):
    key = models.SlugField(primary_key=True)
    value = models.CharField(max_length=80)

    def __str__(self):
        return self.key
