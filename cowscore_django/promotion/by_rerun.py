"""Promote by sending the approved requests through the host again, and committing if they still do the same."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace

from cowscore_django.effects.cache.releasing import claim, drawn_numbers
from cowscore_django.models import AuditEntry, Effect
from cowscore_django.promotion import audit, rerun_effects, rerun_report, steps
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.rerun_checks import RerunChecks
from cowscore_django.promotion.results import Promotion, refuse
from cowscore_django.promotion.right_of_way import GiveWay
from cowscore_django.promotion.steps import Order
from cowscore_django.promotion.unique import UniqueCheck
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.reruns import seals
from cowscore_django.reruns.comparison import compare
from cowscore_django.reruns.differences import Comparison
from cowscore_django.reruns.measuring import NoiseMap
from cowscore_django.reruns.outcome import Outcome
from cowscore_django.reruns.script import HostRefuses, Script, Step
from cowscore_django.reruns.transaction import Answer, Lost, Transaction, transaction

_MOST_TWINS = 2  # attempts that a UNIQUE key may undo before that is a conflict
_TWINS = "Production kept taking the same UNIQUE keys."


class _NeedsNoise(Exception):
    """The outcome differs, and it is not yet known how much of that is noise."""


class Rerunner:
    """One promotion's attempts. The noise is measured once, and only if the outcome differs."""

    def __init__(self, work: Work, order: Order) -> None:
        self.work, self.order = work, order
        self._noise: NoiseMap | None = None
        self._noise_of: list[int] = []
        self._silences = self._twins = 0

    def attempt(self) -> Promotion:
        """Raises `CannotRerun`, `GiveWay` or `Refused`."""
        work = self.work
        chosen, promotion = steps.choose(work, self.order)
        promotion.method = "rerun"
        all_steps = [Step(step.operation, step.changes, step.effects) for step in work.steps.values()]
        script = Script(work.session, all_steps, promotion.operations, seals.recordings(work.session.pk))
        if self._noise_of != promotion.operations:  # someone else has promoted some of them meanwhile
            self._noise, self._noise_of = None, promotion.operations
        try:
            try:
                return self._run(script, chosen, promotion)
            except _NeedsNoise:
                with self._transaction(one_snapshot=True) as measuring:
                    _, self._noise = script.noise(
                        measuring, lambda again, noise: not compare(script.approved, again, noise).differences
                    )
            return self._run(script, chosen, promotion)
        except HostRefuses as refusal:
            refuse(promotion, [rerun_report.refusal(refusal.answer)])
            raise

    @contextmanager
    def _transaction(self, commits: bool = False, one_snapshot: bool = False) -> Iterator[Transaction]:
        session_id, silences = self.work.session.pk, self._silences
        try:
            with transaction(session_id, commits=commits, one_snapshot=one_snapshot, silences=silences) as opened:
                yield opened
        except Lost as loss:
            self._silences += str(loss) == "silent"
            raise GiveWay("Running its requests again kept having to give way to production.") from loss

    def _run(self, script: Script, chosen: list[WorkStep], approved: Promotion) -> Promotion:
        with self._transaction(commits=not self.order.dry_run) as opened:
            with opened.own_queries():
                steps.take_turn(self.work, lock=True)  # a preview too, since it uses the same keys
            outcome, answers = script.run(opened)
            with opened.own_queries():
                comparison = compare(script.approved, outcome, self._noise or {})
                if comparison.differences and self._noise is None:
                    raise _NeedsNoise
                work, done = self._as_work(outcome, answers)
                plan = Plan(work, done)
                promotion = self._describe(plan, done, approved, comparison, script)
                last = self._require_fit(RerunChecks(self.work, chosen, done, plan, comparison), promotion)
                if self.order.dry_run:
                    return promotion
                if drawn := drawn_numbers(opened.rerun.effects, lambda number: _is_written(plan, number)):
                    _check_under_lock(last)  # first, since a counter cannot be rolled back
                    if not claim(drawn):
                        raise GiveWay("Production kept drawing the numbers that it needs from a counter in the cache.")
                self._keep(script, work, done, promotion, comparison, answers)
                rerun_effects.store(self.work, {answer.draft.number: answer.draft.effects for answer in answers})
                steps.mark_promoted(self.work, [step.number for step in done], promotion)
                _check_under_lock(last)  # last, because it blocks even readers
            opened.commit()
        return promotion

    def _as_work(self, outcome: Outcome, answers: list[Answer]) -> tuple[Work, list[WorkStep]]:
        """The re-run in the journal's shape, for the checks and the audit."""
        work, done = self.work.with_tables(outcome.tables), []
        for ran, answer in zip(outcome.steps, answers, strict=True):
            step, draft = self.work.steps[ran.number], answer.draft
            operation = copy(step.operation)
            operation.decision, operation.rulings = draft.decision, draft.masker.data(draft.rulings)
            held = [Effect(**vars(effect)) for effect in draft.effects]
            substantial = (step.substantial and step.pending) or any(map(work.counts, ran.changes))
            done.append(replace(step, operation=operation, changes=ran.changes, effects=held, substantial=substantial))
        return work, done

    def _describe(
        self, plan: Plan, done: list[WorkStep], approved: Promotion, comparison: Comparison, script: Script
    ) -> Promotion:
        promotion = steps.describe(plan, done, self.order.dry_run, approved.status)
        promotion.method, promotion.operations = "rerun", approved.operations
        promotion.remaining = [number for number in promotion.remaining if number not in approved.operations]
        promotion.recomputed = rerun_report.recomputed(comparison)
        promotion.warnings += rerun_report.warnings(comparison, [step.operation for step in script.steps])
        promotion.digest = comparison.digest(self.work.session.pk, promotion.operations)
        return promotion

    def _require_fit(self, checks: RerunChecks, promotion: Promotion) -> UniqueCheck:
        """Raises `Refused` with every conflict. Only a different outcome can be accepted."""
        steps.require_confirmed(checks.done, self.order)
        found = checks.conflicts(promotion)
        if self.order.accept != promotion.digest and all(clash.kind != "changed" for clash in found):
            found += rerun_report.differences(checks.comparison, stale=bool(self.order.accept))
        last = checks.last_check()
        twins = list(last.conflicts())
        if twins and not found and self._twins < _MOST_TWINS:
            self._twins += 1  # production may have drawn the same number a moment ago, and another run gets the next
            raise GiveWay(_TWINS)
        refuse(promotion, [*found, *twins])
        return last

    def _keep(
        self,
        script: Script,
        work: Work,
        done: list[WorkStep],
        promotion: Promotion,
        comparison: Comparison,
        answers: list[Answer],
    ) -> None:
        """Write the audit, and what a later step of the promotion must know of this one."""
        decider = self.order.decider
        if comparison.differences:
            note = f"Accepted outcome {promotion.digest}, which differs from the session's."
            decider = replace(decider, comment=f"{decider.comment} {note}".strip())
        AuditEntry.objects.bulk_create(audit.promotion_entries(work, done, decider))
        if promotion.remaining and script.steps:
            operation = script.steps[-1].operation
            recording = script.recordings[operation.number]
            recording.replaced |= {old: new for answer in answers for old, new in answer.replaced.items()}
            recording.promoted_values += [
                [c.table.name, c.row.key, c.column, c.approved, c.now] for c in comparison.drifted
            ]
            seals.replace(operation, recording)


def _check_under_lock(check: UniqueCheck) -> None:
    check.lock_tables()
    if any(check.conflicts()):
        raise GiveWay(_TWINS)


def _is_written(plan: Plan, number: str) -> bool:
    quoted = re.compile(rf"(?<!\d)0*{re.escape(number)}(?!\d)")
    return any(
        quoted.search(text)
        for row in plan.rows
        for name, text in row.after.items()
        if text and plan.tables[row.table].column(name).kind in ("int", "text", "decimal")
    )
