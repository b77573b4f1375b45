"""The errors for a session that has reached one of its LIMITS."""

from cowscore_django.conf import config
from cowscore_django.errors import OverLimit


def too_large() -> OverLimit:
    return OverLimit(f'A session may hold {config().limits.megabytes:g} MB (LIMITS["megabytes"]), and this is more.')


def too_many_rows() -> OverLimit:
    return OverLimit(f'A session may change {config().limits.rows:,} rows (LIMITS["rows"]), so this was undone.')
