"""Go through the rules, in order, for one operation."""

import logging
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import transaction

from cowscore_django.conf import config
from cowscore_django.context import Draft
from cowscore_django.host.links import readded_positions
from cowscore_django.host.secrets import secret_columns
from cowscore_django.policies.matches import matches
from cowscore_django.policies.rules import DECISIONS, CodeRule, RowRule, parse
from cowscore_django.policies.summary import in_words
from cowscore_django.policies.views import ChangeView, OperationView
from cowscore_django.rows.changes import RowChange

logger = logging.getLogger("cowscore")

Ruling = tuple[str, str]  # decision and reason
_LONGEST_REASON = 2000


def judge(draft: Draft) -> None:
    """Set `draft.rulings` and `draft.decision`. Called inside the session, once the draft has all its changes."""
    if not config().policies or draft.is_setup or not (draft.changes or draft.effects):
        return
    readded = readded_positions(draft.changes, draft.tables)
    changes = [c for position, c in enumerate(draft.changes) if (c.before or c.after) and position not in readded]
    decided: dict[int, str] = {}  # by a change's position: the decision of the first rule that matched it
    rulings: list[dict[str, Any]] = []
    for place, entry in enumerate(config().policies, 1):
        try:
            rule = parse(entry, place)
        except ImproperlyConfigured:
            # Web servers do not run system checks, and a rule that cannot be read must not let work through.
            name, ruling = f"rule {place}", ("reject", "The rule is not valid; `manage.py check` says why.")
            found = ruling if _acted(draft, changes) else None
        else:
            name = rule.name
            found = (
                _by_rows(rule, draft, decided, readded) if isinstance(rule, RowRule) else _by_code(rule, draft, changes)
            )
        if found and found[0] != "allow":
            reason = draft.masker.text(found[1])[:_LONGEST_REASON]
            rulings.append({"rule": name, "decision": found[0], "reason": reason})
    draft.rulings = sorted(rulings, key=lambda ruling: -DECISIONS.index(ruling["decision"]))
    draft.decision = draft.rulings[0]["decision"] if rulings else ""


def _by_rows(rule: RowRule, draft: Draft, decided: dict[int, str], readded: set[int]) -> Ruling | None:
    """The first rule that matches a change decides it. `rows_over` counts every matching row that was not allowed."""
    matching = matches(rule, draft.changes, draft.tables, readded)
    found = [match for match in matching if decided.get(match.position) != "allow"]
    rows = {match.row: (match.action, match.label) for match in found}
    own = [match for match in found if match.position not in decided]
    if not own or len(rows) <= rule.rows_over:
        return None
    decided.update((match.position, rule.then) for match in own)
    counted = rows if rule.rows_over else {match.row: (match.action, match.label) for match in own}
    what = f"The operation {in_words(counted.values())}"
    what += f" ({', '.join(rule.fields)})" if rule.fields else ""
    what += f"; the limit is {rule.rows_over}." if rule.rows_over else "."
    return rule.then, f"{rule.reason} {what}".strip()


def _by_code(rule: CodeRule, draft: Draft, changes: list[RowChange]) -> Ruling | None:
    if not _acted(draft, changes):
        return None
    for change in draft.changes:
        secret = secret_columns(draft.tables[change.table])
        draft.masker.learn(values.get(name) for values in (change.before, change.after) for name in secret)
    try:
        with transaction.atomic():
            answer = rule.function(_view(draft, changes))
            transaction.set_rollback(True)  # a rule only reads: the journal would not have its writes
    except Exception as error:
        # The agent reads the reason, so the exception's own words go only to the log.
        logger.exception("The policy %s raised, so operation %s is rejected", rule.name, draft.number)
        return "reject", f"The rule raised {type(error).__name__}."
    if answer is None:
        return None
    if isinstance(answer, tuple | list) and len(answer) == 2 and answer[0] in DECISIONS:
        return answer[0], str(answer[1])
    return "reject", "The rule returned neither None nor (decision, reason)."


def _acted(draft: Draft, changes: list[RowChange]) -> bool:
    """Whether there is anything to judge. A read that stamps a token or fills a cache is still a read."""
    transient = config().transient
    return any(effect.kind != "cache" for effect in draft.effects) or any(
        not transient.covers(draft.tables[change.table], change) for change in changes
    )


def _view(draft: Draft, changes: list[RowChange]) -> OperationView:
    views = tuple(ChangeView.of(draft.tables[change.table], change) for change in changes)
    effects = tuple(effect.kind for effect in draft.effects)
    return OperationView(
        draft.session_id, draft.number, draft.label, draft.method, draft.path, draft.actor, views, effects
    )
