from typing import Any, ClassVar

from django.db import models

from cowscore_django.models.base import PrimaryManager

__all__ = ["OperationScore", "Score"]


class Score(models.Model):
    session = models.OneToOneField("cowscore.Session", models.CASCADE, primary_key=True, related_name="score")
    passed = models.BooleanField()
    overall = models.FloatField()
    structure = models.FloatField()
    content = models.FloatField()
    precision = models.FloatField()
    recall = models.FloatField()
    f1 = models.FloatField()
    efficiency = models.FloatField()
    matched = models.PositiveIntegerField()
    missing = models.PositiveIntegerField()
    extra = models.PositiveIntegerField()
    feedback = models.TextField()

    objects: ClassVar[PrimaryManager["Score"]] = PrimaryManager()

    def __str__(self) -> str:
        return f"{'passed' if self.passed else 'failed'}, {self.overall:.2f}"

    def as_json(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in self._meta.fields if not field.is_relation}


class OperationScore(models.Model):
    operation = models.OneToOneField("cowscore.Operation", models.CASCADE, primary_key=True, related_name="score")
    verdict = models.CharField(max_length=20)
    cause = models.CharField(max_length=20, blank=True)
    structure = models.FloatField()
    content = models.FloatField(null=True)
    utility = models.FloatField()

    objects: ClassVar[PrimaryManager["OperationScore"]] = PrimaryManager()

    def __str__(self) -> str:
        return self.verdict

    def as_json(self) -> dict[str, Any]:
        figures = {name: getattr(self, name) for name in ("structure", "content", "utility")}
        return {"verdict": self.verdict, "cause": self.cause or None, **figures}
