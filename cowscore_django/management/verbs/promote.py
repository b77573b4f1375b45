"""
Apply a closed session's operations to the real data.

All that is chosen is written, or nothing. Promoting again also releases effects that a crash left waiting.
"""

import getpass
import re
from argparse import ArgumentParser, Namespace
from typing import Any

from cowscore_django.host.names import key_text
from cowscore_django.management.output import Output
from cowscore_django.management.verbs import UsageError
from cowscore_django.promotion import Promotion, Refused, promote_session
from cowscore_django.promotion.conflicts import quoted
from cowscore_django.promotion.results import numbered

_NUMBER_OR_RANGE = re.compile(r"([0-9]{1,5})(?:-([0-9]{1,5}))?")
_MOST_ROWS = 50


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the session")
    parser.add_argument("--operations", metavar="1,3", help="numbers or ranges, as 1,3-5 (default: all that are left)")
    parser.add_argument("--dry-run", action="store_true", help="show what would happen, and change nothing")
    parser.add_argument("--by", metavar="NAME", help="who decided, for the audit (default: your login)")
    parser.add_argument("--comment", default="", metavar="TEXT", help="why, for the audit")
    parser.add_argument("--force", action="store_true", help="even a reference or a trial; never overrides a conflict")


def handle(options: Namespace, out: Output) -> int | None:
    numbers = None if options.operations is None else _numbers(options.operations)
    try:
        promotion = promote_session(
            options.id, numbers, options.dry_run, options.by or _login(), comment=options.comment, force=options.force
        )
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
    if changed := [clash for clash in promotion.conflicts if clash.column]:
        rows = (
            [",".join(map(str, c.operations)), c.row, c.column, *map(quoted, (c.before, c.agent, c.production))]
            for c in changed
        )
        out.line("Production has changed values that the session changes too: a conflict.")
        out.table(["operation", "row", "column", "before", "the agent's", "production's now"], rows)
    for clash in promotion.conflicts:
        if not clash.column:
            out.line(f"Conflict{f' in {numbered(clash.operations)}' if clash.operations else ''}: {clash.detail}")
