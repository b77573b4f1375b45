"""Read what was stored at opening and at finishing into the scorer's terms."""

import json
from typing import Any

from cowscore_django.errors import TaskError
from cowscore_django.models import Session
from cowscore_django.redaction import Masker
from cowscore_django.scoring.inputs.goal import (
    Allowance,
    Breach,
    Check,
    Expectation,
    Goal,
    Mail,
    MailExpectation,
    PinnedReference,
    RowKey,
    Subject,
)
from cowscore_django.scoring.values import answers


def goal(session: Session) -> Goal:
    """A pure reading of `frozen_task`, `findings` and `answer`."""
    frozen, findings = session.frozen_task, session.findings
    is_reference = session.role == Session.Role.REFERENCE
    if frozen.get("expect") and "expectations" not in findings:
        raise TaskError(f"The task's expectations were never checked on this session. {session.reason}".strip())
    if frozen.get("scripted") and not (
        is_reference or frozen["expect"] or frozen.get("emails") or frozen["references"]
    ):
        raise TaskError(
            f'The reference requests of "{frozen["slug"]}" had not been replayed when this session opened, so there '
            f"is nothing to check it against. `cowscore run` replays them, as does `cowscore check --keep`."
        )
    wanted = frozen.get("answer")
    unasked = wanted is None or (is_reference and session.answer is None)  # a replayed reference has none
    return Goal(
        expectations=tuple(_expectation(found) for found in findings.get("expectations", ())),
        allow=tuple(_allowance(found) for found in findings.get("allow", ())),
        excused=tuple(findings.get("excused", ())),
        ignore=tuple(frozen.get("ignore", ())),
        compare=frozen.get("compare", {}),
        answer=None if unasked else answers.check(frozen["answer"], session.answer),
        references=tuple(PinnedReference(**found) for found in frozen.get("references", ())),
        emails=tuple(map(_email, frozen.get("emails", ()))),
        sent=tuple(Mail(**found) for found in findings.get("sent", ())),
        breaches=tuple(Breach(**found) for found in findings.get("breaches", ())),
        forbids=bool(frozen.get("forbid")),
        has_checks=bool(frozen.get("checks")),
    )


def _email(entry: dict[str, Any]) -> MailExpectation:
    lookups = (f"{name} {json.dumps(value, ensure_ascii=False)}" for name, value in sorted(entry["email"].items()))
    wanted = Masker().prose(" and ".join(lookups)) or "any content"
    return MailExpectation(entry["name"], wanted, entry["min"], entry["max"], tuple(entry["after"]))


def _expectation(found: dict[str, Any]) -> Expectation:
    subjects = tuple(_subject(subject) for subject in found["subjects"])
    names = {name: tuple(found[name]) for name in ("may_change", "after")}
    return Expectation(**{**found, **names, "subjects": subjects})


def _subject(found: dict[str, Any]) -> Subject:
    checks = tuple(map(_check, found["checks"]))
    return Subject(_rows(found["rows"]), found["name"], checks, _rows(found["free"]), found.get("repointed", False))


def _check(found: dict[str, Any]) -> Check:
    parts: dict[str, Any] = {
        "columns": tuple(found["columns"]),
        "links": _rows(found["links"]),
        "keys": {column: tuple(map(tuple, paths)) for column, paths in found.get("keys", ())},
        "differs": tuple(map(tuple, found.get("differs", ()))),
    }
    return Check(**found | parts)


def _allowance(found: dict[str, Any]) -> Allowance:
    rows, columns = found["rows"], found["columns"]
    return Allowance(
        found["action"],
        tuple(found["tables"]),
        None if rows is None else _rows(rows),
        None if columns is None else tuple(columns),
    )


def _rows(found: list[dict[str, Any]]) -> tuple[RowKey, ...]:
    return tuple(RowKey(**row) for row in found)
