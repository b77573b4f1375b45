"""For a score: run an attempt and its references again on one snapshot, with the same keys and as the same user."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from random import uniform
from typing import Any
from uuid import UUID

from cowscore_django import journal
from cowscore_django.apply.replay import without
from cowscore_django.conf import config
from cowscore_django.equality.clocks import Clocks
from cowscore_django.equality.noise import Noise
from cowscore_django.errors import Busy
from cowscore_django.host.stored_values import as_host_reads
from cowscore_django.models import Session
from cowscore_django.protocols.messages import leaves
from cowscore_django.reruns import logins, seals
from cowscore_django.reruns.logins import Login
from cowscore_django.reruns.measuring import NoiseMap, measure
from cowscore_django.reruns.outcome import Done, Outcome
from cowscore_django.reruns.pairing import new_keys, row_slots
from cowscore_django.reruns.recording import Recording
from cowscore_django.reruns.rekeying import Ambiguous, Keys, rekeyed
from cowscore_django.reruns.script import CannotRerun, HostRefuses, Script, Step
from cowscore_django.reruns.transaction import Answer, Lost, Transaction, transaction
from cowscore_django.rows.values import decode
from cowscore_django.scoring.inputs.attempt import Outgoing
from cowscore_django.scoring.inputs.names import key_text
from cowscore_django.scoring.matching.effects import outgoing
from cowscore_django.scoring.storage.snapshots import describe
from cowscore_django.sessions import get_session
from cowscore_django.suites.tenants import in_tenant
from cowscore_django.transport import remote

CALL = "evidence"
_PATIENCE = 20.0
_Recorded = tuple[list[Step], dict[int, Recording | None]]


def run_again(session_id: UUID, keys: dict[str, Any]) -> dict[str, Any]:
    """`run_here`, on the session server where there is one. The scorer calls this by name."""
    return remote.call(CALL, session_id, keys) if remote.is_needed() else run_here(session_id, keys)


def run_here(session_id: UUID, keys: dict[str, Any]) -> dict[str, Any]:
    """`keys` lists, for each reference's id, a table, an old key and a new key for each row that it creates."""
    session, deadline, silences = get_session(session_id), time.monotonic() + _PATIENCE, 0
    if session.operations.exclude(promoted_at=None).exists():
        return {"problems": dict.fromkeys(keys, "the attempt has been promoted.")}
    recorded = _recorded(session)
    references = {name: (found := get_session(name), _recorded(found)) for name in keys}
    problems = {
        name: why for name, (found, own) in references.items() if (why := _why_not(found, own, "the reference"))
    }
    if (why := _why_not(session, recorded, "the attempt")) or problems.keys() == keys.keys():
        return {"problems": dict.fromkeys(keys, why) | problems}
    while True:
        try:
            with transaction(session_id, one_snapshot=True, silences=silences, setup_id=session.setup_id) as opened:
                scripts = {
                    name: _scripts(found, own, {(t, old): new for t, old, new in keys[name]}, _login_of(recorded))
                    for name, (found, own) in references.items()
                    if name not in problems
                }
                found_now = _gather(opened, _scripts(session, recorded, {}, None), scripts)
            return found_now | {"problems": problems | found_now["problems"]}
        except Lost as loss:
            if time.monotonic() > deadline:
                raise Busy("running them again kept having to give way to production.") from loss
            silences += str(loss) == "silent"
            time.sleep(uniform(0.05, 0.3))


def _gather(opened: Transaction, attempt: Iterator[Script], references: dict[str, Iterator[Script]]) -> dict[str, Any]:
    found: dict[str, Any] = {"runs": {}, "problems": {}}
    try:
        found["attempt"] = _first_that_runs(opened, attempt, with_noise=False)
    except CannotRerun as why:
        return found | {"problems": dict.fromkeys(references, f"in the attempt, {why}.")}
    for name, scripts in references.items():
        try:
            found["runs"][name] = _first_that_runs(opened, scripts, with_noise=True)
        except CannotRerun as why:
            found["problems"][name] = f"in the reference, {why}."
    return found


def _recorded(session: Session) -> _Recorded:
    """As if nothing of it had been promoted."""
    effects = list(session.effects.all())
    steps = []
    for entry in (entry for entry in journal.read(session) if entry.operation.decision != "reject"):
        entry.operation.promoted_at, entry.operation.decision = None, ""
        own = [effect for effect in effects if effect.operation_id == entry.operation.pk]
        steps.append(Step(entry.operation, without(entry.changes, session.tables, config().transient), own))
    return steps, seals.recordings(session.pk)


def _chosen(steps: list[Step]) -> set[int]:
    return {step.operation.number for step in steps if step.changes or any(e.state == "held" for e in step.effects)}


def _why_not(session: Session, recorded: _Recorded, who: str) -> str:
    try:
        Script(session, recorded[0], _chosen(recorded[0]), recorded[1])
    except CannotRerun as why:
        return f"in {who}, {why}."
    return ""


def _login_of(recorded: _Recorded) -> Login | None:
    """None if several users acted, or nothing tells who did."""
    steps, kept = recorded
    actors = {step.operation.actor for step in steps} - {""}
    headers = next(filter(None, (logins.credentials(each) for each in reversed(kept.values()) if each)), {})
    return Login(next(iter(actors), ""), headers) if len(actors) <= 1 and (actors or headers) else None


def _scripts(session: Session, recorded: _Recorded, keys: Keys, other: Login | None) -> Iterator[Script]:
    """The ways to run it, the best first: as the `other` user, as it was recorded, and with a fresh login."""
    own = _login_of(recorded)
    candidates: list[Login | None] = [other, replace(other, headers={})] if other and own and other != own else []
    candidates += [None, *([replace(own, headers={})] if own else [])]
    versions = [_with_keys(session, recorded, keys), recorded] if keys else [recorded]
    for steps, kept in versions:
        for index, login in enumerate(candidates):
            if login not in candidates[:index] and (login is None or login.user or login.headers):
                sent = [step for step in steps if not (login and _is_login(step))]
                yield Script(session, sent, _chosen(sent), kept, login)


def _with_keys(session: Session, recorded: _Recorded, keys: Keys) -> _Recorded:
    """If a number is ambiguous, only UUIDs are shared. The rule "from-key" is then left to tell what follows a key."""
    for shared in (keys, {place: new for place, new in keys.items() if not new.isdecimal()}):
        steps, kept, earlier = [], dict(recorded[1]), dict[tuple[str, str], str]()
        with suppress(Ambiguous):
            for step in recorded[0]:
                changes, number = step.changes, step.operation.number
                if recording := kept.get(number):
                    kept[number], changes = rekeyed(recording, step.changes, session.tables, shared, earlier)
                steps.append(replace(step, changes=changes))
                made = ((c.table, text or "") for c in step.changes if c.action == "insert" for text in c.key.values())
                earlier |= {place: shared[place] for place in made if place in shared}
            return steps, kept
    return recorded


def _is_login(step: Step) -> bool:
    """It would replace the login that the run has been given."""
    exchange = step.operation.as_exchange()
    names = " ".join(name.lower() for name, _ in leaves(exchange.arguments))
    stamps = all(c.action != "insert" or "session" in c.table or "token" in c.table for c in step.changes)
    edits_password = any("password" in change.after for change in step.changes)
    return "password" in names and stamps and not edits_password


def _first_that_runs(opened: Transaction, scripts: Iterator[Script], with_noise: bool) -> dict[str, Any]:
    why = ""
    for script in scripts:
        try:
            with opened.undone():
                outcome, answers = script.run(opened)
                with opened.own_queries(), in_tenant(script.session.frozen_task.get("tenant")):
                    run = _as_json(outcome, answers)
            if with_noise:
                with opened.undone():
                    again, _ = script.run(opened)
                _add_noise(run, outcome, again, script)
            return run
        except CannotRerun as error:
            why = str(error)
        except HostRefuses as refusal:
            draft = refusal.answer.draft
            why = f"the app now refuses operation {draft.number} ({refusal.answer.refusal or draft.status_code})"
    raise CannotRerun(why)


def _sent(step: Done) -> list[Outgoing]:
    return [found for e in step.effects if e.state == "held" and (found := outgoing(e.kind, e.detail))]


def _as_json(outcome: Outcome, answers: list[Answer]) -> dict[str, Any]:
    """In the form that `scoring.storage.evidence.as_rerun` reads. As in the journal, only the changes are unmasked."""
    steps = {}
    for step, draft in zip(outcome.steps, (answer.draft for answer in answers), strict=True):
        steps[str(step.number)] = {
            "started_at": step.span.started.isoformat(),
            "finished_at": step.span.finished.isoformat(),
            "actor": draft.actor,
            "actor_name": draft.masker.text(draft.actor_name),
            "path": draft.masker.value(draft.path),
            "query": draft.masker.prose(draft.query),
            "body": draft.masker.data(draft.request_body),
            "changes": [asdict(change) for change in step.changes],
            "sent": [asdict(each) for each in _sent(step)],
        }
    changes = [change for step in outcome.steps for change in step.changes]
    names, traits = describe(outcome.tables, changes, {answer.draft.actor for answer in answers})
    tables = {name: table.to_json() for name, table in outcome.tables.items()}
    return {"steps": steps, "tables": tables, "names": names, "traits": traits, "noise": []}


def _add_noise(run: dict[str, Any], first: Outcome, second: Outcome, script: Script) -> None:
    noise: NoiseMap = {}
    measure(noise, first, second, new_keys(script.approved))
    for slot, row in row_slots(first, new_keys(script.approved)).items():
        for name, text in row.after.items():
            if text and (found := noise.get((slot, name))) and found.frames:
                table = first.tables[row.table]
                if as_host_reads(table, name, text) not in (None, decode(table.column(name), text)):
                    continue  # its noise would quote the plain value of an encrypted field
                run["noise"].append([row.table, key_text(row.key), name, found.to_json()])
    clocks = Clocks(first.clock, second.clock)
    for one, other in zip(first.steps, second.steps, strict=True):
        for stored, again in zip(run["steps"][str(one.number)]["sent"], _sent(other), strict=False):
            (varying := Noise()).learn(stored["what"], again.what, clocks)
            stored["noise"] = varying.to_json()
