"""Promote by copying the session's rows to the real data."""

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
from cowscore_django.promotion.right_of_way import gave_way
from cowscore_django.promotion.trees import LastCheck, tree_checks
from cowscore_django.promotion.unique import UniqueCheck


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
    return LastCheck(plan, today, trees)
