"""A request's retries. Its first attempt gives way at once, and each later one gets longer time-outs."""

import random
import time
from collections import Counter

from cowscore_django.context import EffectDraft
from cowscore_django.isolation.connection.held import Timeouts
from cowscore_django.journal.lease import tell_holders

_SECONDS = 10.0


class Retries:
    def __init__(self, repeatable: bool) -> None:
        self.repeatable = repeatable  # false for a `with operation()` block, which Python cannot run again
        self.deadline = time.monotonic() + _SECONDS
        self.sent: list[EffectDraft] = []  # what lost attempts let out, for the journal
        self._losses: Counter[str] = Counter()

    @property
    def attempt(self) -> int:
        return self._losses.total() + 1

    @property
    def contended(self) -> bool:
        return self._losses["waited"] + self._losses["cut off"] > 0

    @property
    def retries_nowait(self) -> bool:
        """
        Whether to retry when the host's NOWAIT finds a row locked. The lock may be another session's, which would not
        exist in production. NOWAIT never waits, so no watcher notices it and drops that session.
        """
        return self.repeatable and self._losses["nowait"] < 2

    def timeouts(self, deadlock_timeout: float) -> Timeouts:
        # The poll plus the grace must stay under deadlock_timeout, or production becomes a deadlock's victim.
        longest_grace = 0.4 * deadlock_timeout
        # A view that hogs the GIL stops the watcher's pings, so PostgreSQL ends its transaction. Retries get longer.
        silence = 0.75 * deadlock_timeout * 2 ** min(max(self._losses["silent"] - 1, 0), 4)
        if not self.repeatable:
            return Timeouts(_SECONDS / 2, longest_grace, silence)
        lock_wait = min(0.02 * 2 ** min(self._losses["waited"], 3), 0.1)
        return Timeouts(lock_wait, min(0.03 * 2 ** min(self._losses["cut off"], 5), longest_grace), silence)

    def lost(self, why: str) -> bool:
        """Note a lost attempt, and pause. False when it is time to give up."""
        self._losses[why] += 1
        if why == "nowait":
            tell_holders(None)
            time.sleep(0.05)
        elif self.attempt > 3:
            time.sleep(random.uniform(0, min(0.005 * self.attempt, 0.1)))
        # A slow request uses up its time on the first attempt, and still deserves another.
        return time.monotonic() < self.deadline or self.attempt <= 3
