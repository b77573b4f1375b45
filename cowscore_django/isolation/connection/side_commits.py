"""
What a second alias or another thread commits while a transaction is open, such as a job's log.

Outside a session that work has its own connection, and outlives the transaction's rollback. Here it is a savepoint
inside that transaction, so its rows are noted, and written again after the rollback.
"""

from dataclasses import dataclass

from cowscore_django.apply import writes
from cowscore_django.capture.log import CapturedRow, Log
from cowscore_django.database import execute
from cowscore_django.isolation.connection.held import HeldConnection
from cowscore_django.rows.net import Net

LAST_ENTRY = "SELECT coalesce(max(id), 0) FROM pg_temp.cowscore_log"


@dataclass(frozen=True)
class SideCommit:
    last_entry: int  # in the capture log, where a rollback takes it away with the rows
    rows: list[CapturedRow]


class SideCommits:
    def __init__(self, held: HeldConnection) -> None:
        self._held = held
        self._noted: list[SideCommit] = []

    def note(self, since: int) -> None:
        """The log's entries after that one have just been committed. They include any that were noted meanwhile."""
        log = Log(self._held.driver, since)
        rows = log.read_all_written(self._held.locked_tables, self._held.own_settings)
        while self._noted and self._noted[-1].last_entry > since:
            self._noted.pop()
        if direct := [row for row in rows if row.depth == 1]:  # the host's triggers will do their part again
            self._noted.append(SideCommit(log.mark, direct))

    def take_lost(self) -> list[SideCommit]:
        """Straight after a rollback: those that it undid, in order."""
        if not self._noted:
            return []
        [(last,)] = execute(self._held.driver, LAST_ENTRY)
        lost = [commit for commit in self._noted if commit.last_entry > last]
        del self._noted[len(self._noted) - len(lost) :]
        return lost

    def write_again(self, commit: SideCommit) -> None:
        tables = {row.table.name: row.table for row in commit.rows}
        writes.write(self._held.driver, tables, Net(row.whole() for row in commit.rows))

    def forget(self) -> None:
        self._noted.clear()
