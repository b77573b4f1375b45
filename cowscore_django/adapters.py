"""The public bases for a host's own adapters. Name yours in COWSCORE["EFFECTS"]["adapters"]."""

from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.tasks.adapter import QueueAdapter

__all__ = ["Adapter", "QueueAdapter"]
