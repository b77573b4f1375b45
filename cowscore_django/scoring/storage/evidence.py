"""
When the journals are not enough: look at the real data, and with RERUN have the app run both sides again.

What that shows is stored with the snapshot, as JSON, so that a score stays a function of stored data.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from django.utils.module_loading import import_string

from cowscore_django.conf import config
from cowscore_django.equality.noise import Noise
from cowscore_django.errors import CowscoreError
from cowscore_django.models import Session
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.inputs import excuses
from cowscore_django.scoring.inputs.attempt import Attempt, Outgoing, Step
from cowscore_django.scoring.inputs.names import Names, key_text
from cowscore_django.scoring.inputs.outcome import Outcome
from cowscore_django.scoring.inputs.rules import Layouts, Rules
from cowscore_django.scoring.inputs.stale_lists import StaleLists
from cowscore_django.scoring.inputs.traits import Traits
from cowscore_django.scoring.inputs.write_backs import WriteBacks
from cowscore_django.scoring.matching.comparison import OutcomeComparison
from cowscore_django.scoring.storage.met import met_by_production

Evidence = dict[str, Any]
_RUN_AGAIN = "cowscore_django.reruns.evidence.run_again"  # by name, since `reruns` is a layer above this one
_MOST_RERUN = 3  # references, for one attempt


def is_needed(comparison: OutcomeComparison, stale: bool) -> bool:
    """Unless the rows pass as recorded, on data that has not moved. A wrong answer or order needs no evidence."""
    if stale or not comparison.figures.right or comparison.effect_faults:
        return True
    return any(
        item.wanted.changed[name] != (item.rows[0].image.values | item.rows[0].image.changed).get(name)
        for item in comparison.items
        if item.wanted and item.rows
        for name in item.wanted.changed
    )


def gather(session: Session, comparisons: dict[str, OutcomeComparison]) -> Evidence:
    """`comparisons` has the attempt against each reference's recording, by the reference's id, the best first."""
    evidence: Evidence = {"met": {}, "runs": {}, "problems": {}}
    keys: dict[str, Any] = {}
    for reference_id, comparison in comparisons.items():
        assert comparison.reference
        assert comparison.comparer
        evidence["met"][reference_id] = asdict(met_by_production(session, comparison.reference))
        if len(keys) < _MOST_RERUN:
            pairs = comparison.comparer.corresponding_rows()
            keys[reference_id] = [
                [one.layout.name, *one.key.values(), *other.key.values()] for one, other in pairs if len(one.key) == 1
            ]
    if config().rerun and excuses.RERUN not in config().rules_off:
        try:
            evidence |= import_string(_RUN_AGAIN)(session.pk, keys)
        except CowscoreError as error:
            evidence["problems"] = dict.fromkeys(keys, str(error))
    return dict(json.loads(json.dumps(evidence), object_pairs_hook=_in_stored_order))


def _in_stored_order(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """As jsonb orders keys, so that the first score words things just as a later one will."""
    return dict(sorted(pairs, key=lambda pair: (len(pair[0].encode()), pair[0].encode())))


def as_rerun(recorded: Attempt, run: dict[str, Any], rules: Rules) -> Attempt:
    """The attempt, with what its requests did in a re-run in place of what they did then."""
    tables = {**recorded.tables, **{name: Table.from_json(table) for name, table in run["tables"].items()}}
    write_backs, stale_lists = WriteBacks(tables), StaleLists(Layouts(rules, replace(recorded, tables=tables)))

    def again(step: Step) -> Step:
        if (ran := run["steps"].get(str(step.number))) is None:
            return step if step.rejected_by is not None else replace(step, changes=(), sent=())
        changes = write_backs.without(step, [RowChange(**change) for change in ran["changes"]])
        return replace(
            step,
            **{name: ran[name] for name in ("actor", "actor_name", "path", "query", "body")},
            started_at=datetime.fromisoformat(ran["started_at"]),
            finished_at=datetime.fromisoformat(ran["finished_at"]),
            changes=list(stale_lists.without(step, changes)),
            sent=[Outgoing(**each) for each in ran["sent"]],
            recorded_at=step.started_at,
        )

    return Attempt(
        steps=list(map(again, recorded.steps)),
        tables=tables,
        traits={**recorded.traits, **{name: Traits(**traits) for name, traits in run["traits"].items()}},
        names=recorded.names | Names(run["names"]),
        noise={(table, key, column): Noise.from_json(frames) for table, key, column, frames in run["noise"]},
    )


def doubt_of_reference(recorded: Outcome, rerun: Outcome, met: Sequence[tuple[str, str]]) -> str:
    """Why a reference's re-run is not to be trusted, if it is not. It may do less only if production did the rest."""
    then, now = ({row.layout.table.label for row in side.rows if row.action} for side in (recorded, rerun))
    written = {recorded.attempt.tables[c.table].label for step in recorded.steps for c in step.changes}
    if others := (now - written) or (set() if met else then - now):
        return f"run again, it does not write the same tables as it did ({', '.join(sorted(others))})."
    for row in (row for row in recorded.rows if row.action and row.existed and not row.image.derived):
        again = rerun.find(row.layout.name, row.key)
        asked_for = row.action == "delete" or any(step.mentions_field(n) for n, step in row.image.writers.items())
        if asked_for and not (again and again.action) and (row.layout.name, key_text(row.key)) not in met:
            return f"run again, it leaves a row of {row.layout.table.label} alone."
    return ""


def doubt_of_attempt(recorded: OutcomeComparison, rerun: Outcome) -> str:
    """Production may since have made the agent's mistake too, and a re-run would then no longer show it."""
    born = Counter(row.layout.name for row in recorded.agent.rows if row.action == "insert")
    born.subtract(row.layout.name for row in rerun.rows if row.action == "insert")
    for item in (item for item in recorded.items if item.state in ("extra", "wrong")):
        for row in item.rows:
            again, image = rerun.find(row.layout.name, row.key), row.image
            chosen = {
                n for n, step in image.writers.items() if item.column_scores.get(n, 1) < 1 and step.mentions_field(n)
            }
            if row.action == "update":
                vanished = bool(chosen.difference(again.image.changed if again and again.action else ()))
            else:
                vanished = not (again and again.action) if row.existed else born[row.layout.name] > 0
            if vanished and (item.state == "extra" or row.existed):
                return f"run again, the attempt no longer writes a row of {row.layout.table.label} as it did."
    if label := _now_heeded(recorded.agent, rerun):
        return f"run again, the attempt sets a field of {label} that the host dropped. Is other code running here?"
    return ""


def _now_heeded(recorded: Outcome, rerun: Outcome) -> str:
    """A model in which the re-run wrote a request's field, and the session, from the same value, did not."""
    for row in (row for row in rerun.rows if row.action in ("insert", "update")):
        if not (then := recorded.find(row.layout.name, row.key)):
            continue
        for name in row.image.changed if row.existed else row.layout.compared:
            step, was = row.writer(row.image, name), then.versions[-1].values.get(name, "?")
            is_dropped = was == row.image.changed[name] if row.existed else row.layout.at_default(name, was)
            if is_dropped and row.image.values.get(name) != was and step and name in dict(step.exchange.fields):
                return row.layout.table.label
    return ""
