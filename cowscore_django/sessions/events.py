"""For the packages above this one. Each is sent after the commit, with `session`."""

from django.dispatch import Signal

session_finished = Signal()
session_discarded = Signal()
