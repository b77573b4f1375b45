"""
A request that adds a label by sending the whole list takes off, when it is run again, any label that production has
added since. Like a form's old values (see `write_backs`), that is no part of what it was for.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from cowscore_django.host.conventions import gains_delete_mark
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import Identity, identity
from cowscore_django.scoring.inputs.attempt import Step
from cowscore_django.scoring.inputs.rules import Layouts


class StaleLists:
    """Give it one run's steps in order."""

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        self._made: set[Identity] = set()  # links of the run's own, whose ends may have other keys than they had

    def without(self, recorded: Step, changes: Iterable[RowChange]) -> Iterator[RowChange]:
        """`changes` are what the `recorded` step did in the re-run."""
        net = Counter[tuple[str, Hashable]]()
        for change in recorded.changes:
            if step := self._step(change):
                net[self._ends(change)] += step
        # If it took a link off then, it may have been meant to leave nothing but its list.
        only_added = {table for (table, _), n in net.items() if n > 0} - {
            table for (table, _), n in net.items() if n < 0
        }
        for change in changes:
            row = identity(change.table, change.key)
            if self._step(change) > 0:
                self._made.add(row)
            is_theirs = self._step(change) < 0 and row not in self._made and self._ends(change) not in net
            if not (is_theirs and change.table in only_added and _sends_a_list(recorded.exchange.arguments)):
                yield change

    def _step(self, change: RowChange) -> int:
        """1 if it adds a link, -1 if it removes one."""
        layout = self._layouts[change.table]
        if not layout.link:
            return 0
        if change.action == "delete" or gains_delete_mark(layout.soft, change.before, change.after):
            return -1
        return int(change.action == "insert")

    def _ends(self, change: RowChange) -> tuple[str, Hashable]:
        values = change.context | change.after | change.before
        return change.table, tuple(values.get(name) for name in self._layouts[change.table].link)


def _sends_a_list(arguments: object) -> bool:
    """Of several items. With one, as in "move it to this cycle", whatever it replaces is meant to go."""
    if isinstance(arguments, dict):
        return any(map(_sends_a_list, arguments.values()))
    return isinstance(arguments, list) and len(arguments) > 1
