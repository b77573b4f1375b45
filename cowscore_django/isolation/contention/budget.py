"""
MAX_CONNECTIONS, across processes. Each connection needs a slot, and a slot is an advisory lock on the process's watcher
connection. So a slot is taken before its connection is opened, and a process that dies gives all of its slots back.
"""

import threading
from dataclasses import dataclass

from cowscore_django.conf import config
from cowscore_django.database import execute, queries
from cowscore_django.driver import Driver

_SQL = queries(__file__)
CROWDED = "crowded"
# The watcher's own connection, one for the journal and one for a session. A process takes the three at once, since
# several processes with one or two each could otherwise wait for each other.
FIRST = 3


@dataclass(frozen=True)
class Limits:
    most: int  # MAX_CONNECTIONS
    free: int  # in the database, for anyone
    reserved: int  # of those, for production

    @classmethod
    def now(cls, driver: Driver) -> "Limits":
        [(share, free, reserved)] = execute(driver, _SQL["limits"])
        return cls(config().max_connections or share, free, reserved)


class Budget:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._lock = threading.Lock()
        self._slots: list[int] = []
        self.journal_connections = 1

    def enter(self) -> bool:
        """Take a process's first slots. If there is no room, ask the other processes to make some."""
        if not self._take(FIRST):
            execute(self._driver, _SQL["ask_for_room"])
            return False
        if max(self._slots) < Limits.now(self._driver).most // 2:  # there is room to spare
            self.journal_connections += self._take(1)
        return True

    def fit(self, sessions: int) -> bool:
        """Keep slots for this many connections for sessions, and no more. False if there is no room for them."""
        with self._lock:
            missing = 1 + self.journal_connections + max(sessions, 1) - len(self._slots)
            if missing < 0:
                execute(self._driver, _SQL["give_back"], [self._slots[missing:]])
                del self._slots[missing:]
            return missing <= 0 or self._take(missing)

    def production_is_short(self) -> bool:
        limits = Limits.now(self._driver)
        return limits.free < limits.reserved

    def _take(self, count: int) -> bool:
        limits = Limits.now(self._driver)
        if limits.free - count < limits.reserved:
            return False
        taken = [slot for (slot,) in execute(self._driver, _SQL["take"], [limits.most, self._slots, count])]
        if len(taken) < count:
            execute(self._driver, _SQL["give_back"], [taken])
            return False
        self._slots += taken
        return True
