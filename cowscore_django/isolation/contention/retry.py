"""How hard a request tries: it gives way at once the first time, and is granted a little more on each retry."""

import random
import time
from collections import Counter

from cowscore_django.isolation.connection.held import Patience
from cowscore_django.journal.lease import tell_holders

_SECONDS = 10.0


class Effort:
    def __init__(self, repeatable: bool) -> None:
        self.repeatable = repeatable  # the body of `with operation()` is not
        self.deadline = time.monotonic() + _SECONDS
        self._losses: Counter[str] = Counter()

    @property
    def attempt(self) -> int:
        return self._losses.total() + 1

    @property
    def contended(self) -> bool:
        return self._losses["waited"] + self._losses["cut off"] > 0

    @property
    def retries_nowait(self) -> bool:
        """NOWAIT fails on an idle session's lock without waking any watcher. In production nobody would hold it."""
        return self.repeatable and self._losses["nowait"] < 2

    def patience(self, deadlock_timeout: float) -> Patience:
        # The poll plus the grace must stay under deadlock_timeout, or production becomes a deadlock's victim.
        longest_grace = 0.4 * deadlock_timeout
        # A view that keeps the interpreter to itself looks frozen. It is the only one that gets a longer silence.
        silence = 0.75 * deadlock_timeout * 2 ** min(max(self._losses["silent"] - 1, 0), 4)
        if not self.repeatable:
            return Patience(_SECONDS / 2, longest_grace, silence)
        lock_wait = min(0.02 * 2 ** min(self._losses["waited"], 3), 0.1)
        return Patience(lock_wait, min(0.03 * 2 ** min(self._losses["cut off"], 5), longest_grace), silence)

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
