"""Widen a lookup to the other spellings of its value: line endings, NULL for empty text, and a float's rounding."""

import math
from typing import Any

from django.db import models
from django.db.models import Q

from cowscore_django.equality import spelling
from cowscore_django.suites.queries.lookups import Lookup

RULES = (spelling.LINE_ENDINGS, spelling.EMPTY_TEXT, spelling.ROUNDING)
_TEXT_OPERATORS = {f"{case}{name}" for case in ("", "i") for name in ("exact", "contains", "startswith", "endswith")}


def rule_for(lookup: Lookup, value: Any) -> str:
    """The rule under which a column could meet this lookup in another spelling, or "" if there is none."""
    is_text = isinstance(lookup.output, models.CharField | models.TextField)
    in_json = isinstance(lookup.output, models.JSONField) and lookup.transformed
    if isinstance(value, str) and ("\n" in value or "\r" in value) and (is_text or in_json):
        return spelling.LINE_ENDINGS if lookup.operator in _TEXT_OPERATORS else ""
    if is_text and not lookup.transformed and lookup.output.null and not lookup.fields[-1].is_relation:
        is_empty = lookup.asks_for_null(value) or (lookup.operator, value) == ("exact", "")
        return spelling.EMPTY_TEXT if is_empty else ""
    is_number = type(value) in (int, float) and math.isfinite(value)
    if is_number and lookup.operator == "exact" and (in_json or isinstance(lookup.output, models.FloatField)):
        return spelling.ROUNDING
    return ""


def other_spellings(lookup: Lookup, value: Any) -> Q:
    """The condition to add, with OR, for a lookup that has a `rule_for`."""
    rule, text = rule_for(lookup, value), "__".join(lookup.names)
    if rule == spelling.LINE_ENDINGS:
        plain = spelling.with_plain_line_endings(value)
        return Q(*((text, plain.replace("\n", ending)) for ending in ("\n", "\r\n", "\r")), _connector=Q.OR)
    if rule == spelling.EMPTY_TEXT:
        # Through a foreign key, NULL would also be met by having no related row at all.
        related = Q((f"{lookup.path.rpartition('__')[0]}__isnull", False)) if len(lookup.fields) > 1 else Q()
        return Q((lookup.path, "")) | (Q((f"{lookup.path}__isnull", True)) & related)
    path, margin = text.removesuffix("__exact"), spelling.rounding_margin(value)
    return Q((f"{path}__gte", value - margin), (f"{path}__lte", value + margin))
