"""Promote by copying the session's rows to the real data."""

from collections.abc import Iterator, Mapping

from cowscore_django.apply.replay import apply
from cowscore_django.conf import config
from cowscore_django.errors import Conflict
from cowscore_django.live import rows as live
from cowscore_django.promotion.conflicts import row_conflicts, schema_conflicts
from cowscore_django.promotion.cycles import new_cycles
from cowscore_django.promotion.host_checks import objections
from cowscore_django.promotion.link_sets import settle_links
from cowscore_django.promotion.neighbours import lost_parents, new_children
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.results import Clash, Promotion, refuse
from cowscore_django.promotion.right_of_way import GiveWay, gave_way
from cowscore_django.promotion.trees import TreeCheck, tree_checks
from cowscore_django.promotion.unique import UniqueCheck
from cowscore_django.rows.tables import Table


class _LastCheck(UniqueCheck):
    """A writer in flight may have read a tree's numbers, as it may have read the highest of a UNIQUE key."""

    def __init__(self, plan: Plan, today: Mapping[str, Table], trees: list[TreeCheck]) -> None:
        super().__init__(plan, today)
        self.trees = trees

    @property
    def tables(self) -> list[Table]:
        return [*super().tables, *(tree.table for tree in self.trees)]

    def conflicts(self) -> Iterator[Clash]:
        # The trees were sound a moment ago. The next attempt finds a new one another id, or names the conflict.
        if any(any(tree.after_writing()) for tree in self.trees):
            raise GiveWay("Production kept changing the same tree.")
        return super().conflicts()


def write(plan: Plan, promotion: Promotion, obstacles: list[Clash]) -> UniqueCheck:
    """Write the plan in the caller's transaction, or raise `Refused`."""
    today = live.describe(list(plan.by_table()))
    refuse(promotion, schema_conflicts(plan, today))
    found = [*settle_links(plan), *row_conflicts(plan, today), *lost_parents(plan), *new_children(plan, today)]
    trees = tree_checks(plan, today)
    found += [*(clash for tree in trees for clash in tree.before_writing()), *obstacles]
    promotion.warnings += plan.warnings
    promotion.recomputed += plan.recomputed
    # A refused choice is still written and rolled back, so that the reviewer learns of all its conflicts at once.
    incomplete = plan.leave_out_unwritable()
    try:
        apply(live.driver(), plan.net(), plan.history, optional=config().unscored)
    except Conflict as error:
        if gave_way(error):
            raise
        refuse(promotion, found if incomplete else [*found, Clash("constraint", plan.masker.text(str(error)))])
    live.driver().execute("SET CONSTRAINTS ALL DEFERRED")  # as Django expects, should the caller's transaction go on
    if not incomplete:
        found += [*new_cycles(plan, today), *(clash for tree in trees for clash in tree.after_writing())]
    # The host's checks may well walk a tree, and would never get out of a cycle.
    if not incomplete and not any(clash.kind in ("cycle", "tree") for clash in found):
        found += objections(plan, promotion.operations, promotion.dry_run)
    refuse(promotion, [*found, *UniqueCheck(plan, today).conflicts()])
    return _LastCheck(plan, today, trees)
