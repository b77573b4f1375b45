from django.db import models


class Note(models.Model):
    text = models.TextField()
    file = models.FileField(blank=True)

    def __str__(self):
        return self.text


class Product(models.Model):
    name = models.TextField()
    price = models.IntegerField()

    def __str__(self):
        return self.name


class CachedProduct(models.Model):
    name = models.TextField()
    price = models.IntegerField()

    def __str__(self):
        return self.name
