"""Judge an operation's changes by the POLICIES setting."""

from cowscore_django.policies.rulings import judge
from cowscore_django.policies.views import ChangeView, OperationView

__all__ = ["ChangeView", "OperationView", "judge"]
