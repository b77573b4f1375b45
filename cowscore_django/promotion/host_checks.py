"""The PROMOTION_CHECKS setting: the host's own functions, run on the promoted data before it is committed."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.module_loading import import_string

from cowscore_django.conf import config
from cowscore_django.models import Session
from cowscore_django.policies import ChangeView
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.results import Clash
from cowscore_django.promotion.right_of_way import gave_way

logger = logging.getLogger("cowscore")


@dataclass(frozen=True)
class PromotionView:
    """What a check is given. These names are public."""

    session: Session
    operations: tuple[int, ...]
    changes: tuple[ChangeView, ...]  # the net
    dry_run: bool


def objections(plan: Plan, operations: Sequence[int], dry_run: bool) -> Iterator[Clash]:
    if not config().promotion_checks:
        return
    changes = tuple(ChangeView.of(plan.tables[row.table], row) for row in plan.rows)
    view = PromotionView(plan.work.session, tuple(operations), changes, dry_run)
    for check in config().promotion_checks:
        name = getattr(check, "__name__", check)
        try:
            with transaction.atomic():  # not rolled back, so that a lock that the check takes lasts until the commit
                reasons = _reasons((check if callable(check) else import_string(check))(view))
        except ValidationError as error:
            reasons = error.messages
        except Exception as error:
            if gave_way(error):
                raise
            logger.exception("The promotion check %s raised", name)
            reasons = [f"It raised {type(error).__name__}; the log has the traceback."]
        for reason in reasons:
            yield Clash("check", plan.masker.text(f"The check {name} refuses: {reason}"))


def _reasons(answer: object) -> list[str]:
    if answer is None or answer is True:
        return []
    if isinstance(answer, list | tuple | Iterator):
        return [str(reason) for reason in answer]
    return [str(answer) if answer else f"It returned {answer!r}."]
