"""
Apply a closed session's operations to the real data.

All that is chosen is written, or nothing. Promoting again also releases effects that a crash left waiting.
"""

import getpass
import re
from argparse import ArgumentParser, Namespace
from typing import Any

from cowscore_django.host.names import key_text
from cowscore_django.management.verbs import UsageError
from cowscore_django.output import Output
from cowscore_django.promotion import Promotion, Refused, promote_session, release_pending
from cowscore_django.promotion.conflicts import quoted
from cowscore_django.promotion.results import numbered
from cowscore_django.sessions import get_session

_NUMBER_OR_RANGE = re.compile(r"([0-9]{1,5})(?:-([0-9]{1,5}))?")
_MOST_ROWS = 50
_TABLES = {
    "changed": (
        "Production has changed values that the session changes too: a conflict.",
        "the agent's",
        "production's now",
    ),
    "differs": ("Run again, the requests do something else than was approved.", "approved", "now"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the session")
    parser.add_argument("--operations", metavar="1,3", help="numbers or ranges, as 1,3-5 (default: all that are left)")
    parser.add_argument("--dry-run", action="store_true", help="show what would happen, and change nothing")
    parser.add_argument("--by", metavar="NAME", help="who decided, for the audit (default: your login)")
    parser.add_argument("--comment", default="", metavar="TEXT", help="why, for the audit")
    parser.add_argument("--force", action="store_true", help="even a reference or a trial; never overrides a conflict")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--rows", action="store_true", help="copy the recorded rows, rather than run the requests again")
    how.add_argument(
        "--accept", metavar="DIGEST", default="", help="promote the different outcome that a refusal named"
    )


def handle(options: Namespace, out: Output) -> int | None:
    numbers = None if options.operations is None else _numbers(options.operations)
    if not options.dry_run and numbers is None and (status := _finish_releasing(options.id, out)) is not None:
        return status
    given = {name: getattr(options, name) for name in ("comment", "force", "rows", "accept")}
    try:
        promotion = promote_session(options.id, numbers, options.dry_run, options.by or _login(), **given)
    except Refused as refusal:
        out.json({"error": refusal.code, "detail": str(refusal), **refusal.promotion.as_json()})
        _show_refusal(refusal.promotion, out)
        out.warn(refusal if out.as_json else "Nothing was promoted.")
        return 1
    out.json(promotion.as_json())
    _show(promotion, out)
    for error in promotion.unreleased:
        out.warn(f"{error} It stays in the outbox: run `cowscore promote {promotion.session}` again.")
    return None


def _finish_releasing(session_id: str, out: Output) -> int | None:
    """For a promoted session whose effects still wait: release them, and give the exit status."""
    session = get_session(session_id)
    if session.status != session.Status.PROMOTED or not session.releases.exists():
        return None
    report = release_pending(session)
    left = session.releases.count()
    out.json(Promotion(session.pk, [], False, session.status, unreleased=report.errors).as_json())
    out.line(f"The session is already promoted. Released {report.released} of its effects; {left} still waiting.")
    for error in report.errors:
        out.warn(error)
    return 1 if left else 0


def _numbers(text: str) -> list[int]:
    numbers: list[int] = []
    for part in text.split(","):
        match = _NUMBER_OR_RANGE.fullmatch(part.strip())
        if not match or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise UsageError(f"--operations takes numbers or ranges, such as 1,3-5, not {part.strip()!r}.")
        numbers.extend(span)
    return numbers


def _login() -> str:
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):  # a container's user may have no name
        return "command line"


def _show(promotion: Promotion, out: Output) -> None:
    if promotion.dry_run and promotion.changes:
        out.table(["action", "model", "key", "values"], map(_change_row, promotion.changes[:_MOST_ROWS]))
        if len(promotion.changes) > _MOST_ROWS:
            out.line(f"… and {len(promotion.changes) - _MOST_ROWS} more rows; --json has them all.")
        out.line()
    for effect in promotion.effects:
        if effect["release"] and effect["kind"] != "cache":
            out.line(f"{'Would release' if promotion.dry_run else 'Releases'} {effect['kind']}: {effect['summary']}")
        elif effect["kind"] == "http":
            out.line(f"Never replayed, http: {effect['summary']}")
    for each in promotion.recomputed[:_MOST_ROWS]:
        change = f"{each['field']} {quoted(each['was'])} → {quoted(each['now'])}"
        out.line(f"Recomputed, {each['model']} ({key_text(each['key'])}): {change}")
    for warning in promotion.warnings:
        out.line(warning, "yellow")
    verb = "Would promote" if promotion.dry_run else "Promoted"
    out.line(f"{verb} {numbered(promotion.operations)}: {promotion.summary or 'no row changes'}.", "green")
    if promotion.remaining:
        out.line(f"Left to decide: {numbered(promotion.remaining)}.")


def _change_row(change: dict[str, Any]) -> list[str]:
    values = [
        f"{name}: {quoted(change['before'].get(name))} → {quoted(value)}"
        if change["action"] == "update"
        else f"{name}: {quoted(value)}"
        for name, value in change["after"].items()
        if change["action"] == "update" or (name not in change["key"] and value not in (None, "", []))
    ]
    return [change["action"], change["model"] or change["table"], key_text(change["key"]), "\n".join(values)]


def _show_refusal(promotion: Promotion, out: Output) -> None:
    for need in promotion.missing:
        out.line(need)
    if promotion.missing:
        whole = sorted({*promotion.operations, *(need.needs for need in promotion.missing)})
        out.line(f"With all that it needs, the choice is --operations {','.join(map(str, whole))}")
    for kind, (heading, *values) in _TABLES.items():
        if listed := [clash for clash in promotion.conflicts if clash.column and clash.kind == kind]:
            rows = (
                [",".join(map(str, c.operations)), c.row, c.column, *map(quoted, (c.before, c.agent, c.production))]
                for c in listed
            )
            out.line(heading)
            out.table(["operation", "row", "column", "before", *values], rows)
    for clash in promotion.conflicts:
        if not (clash.column and clash.kind in _TABLES):
            out.line(f"Conflict{f' in {numbered(clash.operations)}' if clash.operations else ''}: {clash.detail}")
            if clash.kind == "differs":
                _show_both(clash.agent or {}, clash.production or {}, out)
    if {clash.kind for clash in promotion.conflicts} == {"differs"}:
        out.line(f"To promote exactly this new outcome, add: --accept {promotion.digest}")


def _show_both(approved: dict[str, Any], now: dict[str, Any], out: Output) -> None:
    names = [name for name in approved | now if approved.get(name) != now.get(name)]
    if names:
        rows = ([name, *(str(side.get(name, "")) for side in (approved, now))] for name in names)
        out.table(["", "approved", "now"], rows)
