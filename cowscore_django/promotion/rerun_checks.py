"""What stands in the way of committing a re-run, beside a different outcome."""

from dataclasses import dataclass, replace

from cowscore_django import effects
from cowscore_django.context import outside
from cowscore_django.live import rows as live
from cowscore_django.promotion import rerun_report, steps
from cowscore_django.promotion.host_checks import objections
from cowscore_django.promotion.link_sets import link_conflicts
from cowscore_django.promotion.merge import overwrite_warning
from cowscore_django.promotion.neighbours import new_children
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.results import Clash, Promotion
from cowscore_django.promotion.trees import LastCheck, tree_checks
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.reruns.differences import Comparison, RowDifference, ValueChange
from cowscore_django.rows.net import identity


@dataclass
class RerunChecks:
    """Use it inside the re-run's transaction, once the requests have run."""

    work: Work
    chosen: list[WorkStep]  # as the session did them
    done: list[WorkStep]  # as the re-run did
    plan: Plan  # of `done`
    comparison: Comparison

    def conflicts(self, promotion: Promotion) -> list[Clash]:
        """None of these can be accepted. It also adds to the promotion's warnings."""
        lost = list(self.comparison.overwritten)
        for change in filter(self._was_given, self.comparison.replaced):
            if change.column in self.work.incidental(change.table):
                values = change.column, change.approved, change.now
                promotion.warnings.append(overwrite_warning(change.table, change.row.key, *values))
            else:
                lost.append(change)
        found = [*map(rerun_report.overwritten, lost), *self._replaced_sets(), *self._obstacles()]
        found += new_children(self.plan, live.describe(list(self.plan.by_table())))
        return [*found, *objections(self.plan, promotion.operations, promotion.dry_run)]

    def last_check(self) -> LastCheck:
        """A host that takes no lock can race itself, and a promotion's longer transaction would make that likelier."""
        today = live.describe(list(self.plan.by_table()))
        trees = tree_checks(self.plan, today)
        with outside():
            for tree in trees:
                tree.note_old_faults()
        return LastCheck(self.plan, today, trees)

    def _was_given(self, value: ValueChange) -> bool:
        row = identity(value.table.name, value.row.key)
        return any(
            value.column in self.work.chosen_columns(step.number, change)
            for step in self.chosen
            if step.number in value.operations
            for change in step.changes
            if identity(change.table, change.key) == row
        )

    def _replaced_sets(self) -> list[Clash]:
        """If the re-run removes a link that the session never saw, say it as three lists of names."""
        rows = (each for each in self.comparison.differences if isinstance(each, RowDifference))
        if not (tables := {row.table.name for row in rows}):
            return []
        with outside():  # production's links, as the re-run found them
            return [clash for table, clash in link_conflicts(Plan(self.work, self.chosen)) if table in tables]

    def _obstacles(self) -> list[Clash]:
        """The session's own effects know what a file was like then. They count if the re-run writes the same file."""
        again = {(effect.kind, effect.key) for step in self.done for effect in step.effects if effect.key}
        recorded = [
            replace(step, effects=[e for e in step.effects if (e.kind, e.key) in again and e.state == effects.HELD])
            for step in self.chosen
        ]
        with outside():
            return list({clash.detail: clash for clash in steps.obstacles([*recorded, *self.done])}.values())
