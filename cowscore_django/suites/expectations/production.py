"""
Take production's part out of an expectation: what it did meanwhile is neither the agent's credit nor its fault.

A session sees today's real data under its own changes, so a lookup can hold or fail there through no act of the agent.
The real data is read only for rows whose state the session's own writes do not explain.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from cowscore_django.errors import Undecidable
from cowscore_django.suites.expectations import baseline, excuses, subjects
from cowscore_django.suites.expectations.checker import Checker
from cowscore_django.suites.expectations.excuses import Excuses, applies, called
from cowscore_django.suites.expectations.real_data import RealData
from cowscore_django.suites.fields import Key, keys_in, with_keys

Json = dict[str, Any]

_WHY = {
    excuses.MET_OUTSIDE: "done in the real data while the session was open, and not in the session",
    excuses.DELETED_OUTSIDE: "deleted in the real data while the session was open",
    excuses.LEFT_WHERE: "changed in the real data while the session was open, so that `where` no longer finds it",
}


@dataclass
class Target:
    """A row that an expectation is about, as the session sees it."""

    row: Json  # from `subjects.describe`
    checks: list[Json]  # one for each clause
    written: list[bool]  # for each clause, whether the session changed a column or link that it reads
    removed: bool  # by the session
    is_delete: bool
    entered: bool = False  # `where` did not find it at opening
    moved: bool = False  # a link that the session made, in place of the one that `where` found
    met_outside: set[int] = field(default_factory=set)  # the clauses that production made true

    @property
    def key(self) -> Key:
        return tuple(self.row["key"])

    @property
    def worked_on(self) -> bool:
        return self.removed or any(self.written)

    @property
    def right(self) -> bool:
        return self.removed if self.is_delete else all(check["ok"] for check in self.checks)

    @property
    def earned(self) -> bool:
        """Whether the session did any of what is asked for this row."""
        gained = {index for index, check in enumerate(self.checks) if check["ok"] and not check["ok_before"]}
        return self.removed if self.is_delete else bool(gained - self.met_outside)

    @property
    def explained(self) -> bool:
        """Whether the session's own writes account for how the row stands."""
        pairs = zip(self.checks, self.written, strict=True)
        accounted = all(check["ok"] and (written or check["ok_before"]) for check, written in pairs)
        return self.removed or self.moved or (accounted and not self.is_delete)


class Production:
    """What happened in the real data to the rows of one entry of `expect` or `allow`."""

    def __init__(self, entry: Json, checker: Checker, real: RealData, excused: Excuses) -> None:
        self.entry, self.checker, self.excused = entry, checker, excused
        self.real = real
        self.model = checker.model
        self.minimum: int | None = entry["min"]
        self.nothing_left: Undecidable | None = None  # set if production left the session nothing to show

    def entrants(self, keys: list[Key]) -> list[Json]:
        """Which of these rows, which `where` did not find at opening, does it find now?"""
        if not keys or "where" not in self.entry or not applies(excuses.ENTERED_WHERE):
            return []
        return self.real.ask(self.entry, "entrants", sorted(keys), lambda: self._described(self._in_where(keys)))

    def _described(self, keys: Iterable[Key]) -> list[Json]:
        return subjects.describe(self.model, sorted(keys))

    def note_entrant(self, row: Json) -> None:
        why = "came to fit `where` in the real data while the session was open"
        self.excused.add(self.model, row, "", excuses.ENTERED_WHERE, why)

    def settle(self, targets: list[Target]) -> list[Target]:
        """The targets of an update or a delete that the session answers for. Raises Undecidable if that is unclear."""
        unexplained = [target for target in targets if not target.explained]
        dropped = self._look_at(unexplained) if unexplained else {}
        kept = [target for target in targets if target.key not in dropped]
        self._refuse_if_lookups_moved(kept)
        self._refuse_if_count_unclear(kept, [target for target in targets if dropped.get(target.key)], dropped)
        for target in targets:
            if rule := dropped.get(target.key):
                self.excused.add(self.model, target.row, "", rule, _WHY[rule])
            elif target.met_outside and target.key not in dropped:
                for index in sorted(target.met_outside):
                    lookup = target.checks[index]["lookup"]
                    self.excused.add(self.model, target.row, lookup, excuses.MET_OUTSIDE, _WHY[excuses.MET_OUTSIDE])
        return kept

    def _look_at(self, targets: list[Target]) -> dict[Key, str]:
        """The rule under which each target drops out. It is "" for a spoilt one that the `count` can do without."""
        keys = sorted(target.key for target in targets)
        living, holding, found = self.real.ask(self.entry, "targets", keys, lambda: self._standing(keys))
        dropped = {}
        spare = 0 if self.minimum is None else len(self.entry["rows"]) - self.minimum
        for target in targets:
            key = target.key
            unwritten = {index: check for index, check in enumerate(target.checks) if not target.written[index]}
            target.met_outside = {i for i, check in unwritten.items() if key in holding[i] and not check["ok_before"]}
            if target.met_outside and not applies(excuses.MET_OUTSIDE):
                raise self._undecidable(target.row, excuses.MET_OUTSIDE)
            if key not in living:
                rule = excuses.MET_OUTSIDE if target.is_delete else excuses.DELETED_OUTSIDE
                if target.worked_on or not applies(rule):
                    raise self._undecidable(target.row, rule)
                dropped[key] = rule
            elif not target.worked_on and target.met_outside and all(key in rows for rows in holding):
                dropped[key] = excuses.MET_OUTSIDE
            elif not target.worked_on and not target.right and key not in found and applies(excuses.LEFT_WHERE):
                dropped[key] = excuses.LEFT_WHERE
            elif any(c["ok_before"] and not c["ok"] and key not in holding[i] for i, c in unwritten.items()):
                if target.worked_on or spare <= 0:
                    raise self._undecidable(target.row)
                dropped[key], spare = "", spare - 1
        return dropped

    def _standing(self, keys: list[Key]) -> tuple[set[Key], list[set[Key]], set[Key]]:
        """Which of these rows exist, which meet each clause, and which `where` finds."""
        hidden = set(map(tuple, self.entry.get("hidden", ())))
        living = set(self.checker.living(keys)) | set(keys_in(with_keys(self.model, hidden.intersection(keys))))
        holding = [self.checker.meeting(clause, keys, opening=True) for clause in self.checker.clauses]
        return living, holding, self._in_where(keys) if "where" in self.entry else set(keys)

    def _refuse_if_count_unclear(self, kept: list[Target], gone: list[Target], rules: dict[Key, str]) -> None:
        right, most = [target for target in kept if target.right], self.entry["max"]
        entered = [target for target in right if target.entered]
        if most is not None and len(right) > most >= len(self.entry["rows"]):
            # "Close all 3" and "close at most 3" have the same `count`, and a fourth row tells them apart.
            raise self._undecidable(entered[0].row, why="added to the rows that `where` finds, beyond the `count`")
        if not gone:
            return
        met = [target for target in gone if rules[target.key] == excuses.MET_OUTSIDE]
        first = (met or gone)[0]
        reason = self._undecidable(first.row, rules[first.key])
        asked, self.minimum = self.minimum, None if self.minimum is None else min(self.minimum, len(kept))
        if len(right) < (len(kept) if self.minimum is None else self.minimum):
            if asked is not None and len(right) + len(met) >= asked:  # it may have counted production's rows in
                reason.met_outside = not any(target.earned for target in kept)
                raise reason
        elif asked != 0 and not any(target.earned for target in kept):
            self.nothing_left = reason

    def settle_create(self, made: list[Target]) -> None:
        """Raise Undecidable if rows that the session should have made have appeared in the real data instead."""
        right = sum(target.right for target in made)
        if right >= (self.minimum or 0):
            return
        self._refuse_if_lookups_moved(made)
        if self.entry.get("fitting") is None or any(check["ok"] for t in made if not t.right for check in t.checks):
            return  # a row of its own that nearly fits is wrong, whatever production did
        new = self.real.ask(self.entry, "fitting", None, self._appeared)
        if right + len(new) >= (self.minimum or 0):
            reason = self._undecidable(new[0], excuses.MET_OUTSIDE)
            reason.met_outside = not right
            raise reason

    def _appeared(self) -> list[Json]:
        now = set(baseline.fitting_rows(self.checker) or ())
        return self._described(now.difference(map(tuple, self.entry["fitting"])))

    def _refuse_if_lookups_moved(self, targets: list[Target]) -> None:
        """The session may have written the right thing: it chose the state "Done", which production then renamed."""
        for index, noted in enumerate(self.entry.get("baseline", ())):
            clause = self.checker.clauses[index]
            failing = {t.key: t for t in targets if t.written[index] and not t.checks[index]["ok"]}
            if not failing or not (noted["related"] or noted["links"]):
                continue
            relinked = partial(baseline.relinked, self.checker, clause, list(failing), noted)
            moved = self.real.ask(self.entry, "links", [index, sorted(failing)], relinked)
            lost = self.real.ask(self.entry, "related", index, partial(baseline.no_longer_named, clause, noted))
            if moved := moved or baseline.pointing_at(self.checker, clause, list(failing), lost):
                why = f"written by the session, but what {clause.name} reads was changed in the real data meanwhile"
                raise self._undecidable(failing[moved[0]].row, why=why)

    def _in_where(self, keys: list[Key]) -> set[Key]:
        rows = subjects.matching(self.model, self.entry["where"], self.entry["wanted"], self.entry["only_hidden"])
        return set(keys_in(rows.filter(pk__in=with_keys(self.model, keys))))

    def _undecidable(self, row: Json, rule: str = "", why: str = "") -> Undecidable:
        why = why or _WHY.get(rule, "changed in the real data while the session was open")
        met = rule == excuses.MET_OUTSIDE
        advice = " Either someone else met the goal, or the agent's requests went round its session." if met else ""
        about = (
            f'{self.entry["model"]} {called(self.model, row)}, which the expectation "{self.entry["name"]}" is about'
        )
        return Undecidable(f"{about}, was {why}.{advice}", met_outside=met)
