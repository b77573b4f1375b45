"""What a value that differs from the expected one can still earn: full credit by a rule, or partial credit."""

from decimal import Decimal, InvalidOperation

from cowscore_django.equality import FieldRule
from cowscore_django.protocols.messages import leaves
from cowscore_django.rows.values import decode
from cowscore_django.scoring.inputs.outcome import Version
from cowscore_django.scoring.inputs.rules import Layout

_LONGEST_TEXT = 4000  # edit distance is quadratic
_LEAST_LIKENESS = 0.5  # unrelated sentences have this much in common
_MOST_CREDIT = 0.95


def similarity_by_rule(layout: Layout, name: str, expected: str | None, actual: str | None) -> float:
    """What COMPARATORS and the task's `compare` make of two different values of a column."""
    column = layout.table.column(name)
    rule = FieldRule(
        column.kind,
        comparator=layout.comparators.get(name),
        mode=layout.modes.get(name),
        enumerated=bool(column.references) or name in layout.traits.choices,
        default=decode(column, layout.defaults.get(name)),
    )
    return rule.similarity(decode(column, expected), decode(column, actual))


def moved_by_same_amount(name: str, *versions: Version) -> bool:
    """For a counter that production has moved between the two attempts: 2 to 3 then, and 5 to 6 now."""
    amounts = set()
    for version in versions:
        old, new, writer = version.changed.get(name), version.values[name], version.writers.get(name)
        if not old or not new or not writer or not (Decimal(old).is_finite() and Decimal(new).is_finite()):
            return False
        given = [field for field, value in leaves(writer.exchange.arguments) if _is_number(value, Decimal(new))]
        # The request asked for this very number. A 1 or an id is often equal by chance, unless the field is named.
        by_chance = abs(Decimal(new)) <= 1 or all(field.lower().endswith(("id", "ids", "pk")) for field in given)
        if given and (writer.mentions_field(name) or not by_chance):
            return False
        amounts.add(Decimal(new) - Decimal(old))
    return len(amounts) == 1


def _is_number(value: object, number: Decimal) -> bool:
    try:
        return Decimal(str(value)) == number
    except InvalidOperation:
        return False


def partial_credit(layout: Layout, name: str, expected: str, actual: str) -> float:
    """Free text that is nearly right raises the score, and still fails."""
    column = layout.table.column(name)
    if column.kind != "text" or name in layout.categories or name in layout.traits.secret or column.references:
        return 0.0
    if " " not in expected and " " not in actual:  # a code or a word: "inactive" is not nearly "active"
        return 0.0
    ratio = likeness(expected, actual)
    return min(ratio, _MOST_CREDIT) if ratio >= _LEAST_LIKENESS else 0.0


def likeness(left: str, right: str) -> float:
    from rapidfuzz.distance import Indel

    return Indel.normalized_similarity(left[:_LONGEST_TEXT].casefold(), right[:_LONGEST_TEXT].casefold())
