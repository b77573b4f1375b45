"""Keep secrets out of the journal, pages and logs. They are found by their name, or by their shape."""

from cowscore_django.redaction.masker import Masker
from cowscore_django.redaction.names import is_secret_name, is_secret_value, sounds_secret
from cowscore_django.redaction.shapes import MASK

__all__ = ["MASK", "Masker", "is_secret_name", "is_secret_value", "sounds_secret"]
