from typing import ClassVar

from django.db import models

from cowscore_django.models.base import PrimaryManager

__all__ = ["Task"]


class Task(models.Model):
    slug = models.SlugField(max_length=200, unique=True)
    prompt = models.TextField()
    tags = models.JSONField(default=list, blank=True)
    definition = models.JSONField(default=dict, blank=True)  # the rest of its entry in the task file
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    objects: ClassVar[PrimaryManager["Task"]] = PrimaryManager()

    class Meta:
        ordering = ("slug",)

    def __str__(self) -> str:
        return self.slug
