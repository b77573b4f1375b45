"""The real data as it is now, and whether production has moved it since a session saw it."""
