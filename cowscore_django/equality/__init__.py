"""
When two different values of a field count as equal, by the COMPARATORS setting and a task's `compare`.

References and expectations both ask here, so that they agree. Imports no Django.
"""

from cowscore_django.equality.comparators import Comparator, ask
from cowscore_django.equality.fields import FieldRule
from cowscore_django.equality.precedence import comparator_for, mode_for

__all__ = ["Comparator", "FieldRule", "ask", "comparator_for", "mode_for"]
