"""
Flag a trial in which a write escaped its session, so that the scheduler can stop the run.

The trial may have run on another machine, so the flag is stored. It is a key of the JSON in `Trial.score`, which no
report reads for an errored trial, and which is cleared when the trial is run again.
"""

from typing import Any

from django.db.models import QuerySet

from cowscore_django.models import Trial


def with_escape_flag(score: dict[str, Any] | None) -> dict[str, Any]:
    return {**(score or {}), "escaped": True}


def has_escape_flag(score: dict[str, Any] | None) -> bool:
    return bool(score and score.get("escaped"))


def first_escape(trials: QuerySet[Trial]) -> Trial | None:
    return trials.filter(score__escaped=True).first()
