"""Write a draft out as YAML."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

from cowscore_django import sessions
from cowscore_django.errors import NotOpen
from cowscore_django.models import Session
from cowscore_django.models.ids import SessionRef
from cowscore_django.redaction import MASK
from cowscore_django.references.drafts.objects import DraftedObject, Drafter
from cowscore_django.suites import placeholders
from cowscore_django.suites.entries import ACTIONS
from cowscore_django.suites.store import dump, masked
from cowscore_django.suites.tenants import in_tenant

_VERBS = {action: verb for verb, action in ACTIONS.items()}
_MOST_NAMES = 5
_BEFORE, _AFTER = ("tenant", "setup", "reference"), ("forbid", "checks", "compare", "answer")


def draft(session: SessionRef, *, with_task: bool = True) -> str:
    """
    A whole file. Loading it replaces the `expect` and `allow` of the session's task, whose other keys it repeats
    unless `with_task` is off.
    """
    found = sessions.get_session(session)
    if found.status == Session.Status.OPEN:
        raise NotOpen(f"Session {found.pk} is still open. Finish it first.")
    drafter = Drafter(found)

    def collect() -> None:
        with in_tenant(found.frozen_task.get("tenant")):
            drafter.collect()

    if found.setup_id:
        sessions.inspect(found.setup_id, collect)
    else:
        collect()
    notes, sections = list(drafter.notes()), _sections(drafter)
    kept = _of_the_task(found, with_task, notes)
    if not sections["expect"]:
        notes.append("The session changed nothing that must be expected. Add an `answer`, or `forbid`.")
    lines = [line for key, value in kept.items() if key not in _AFTER for line in _lines(key, value)]
    for key, own in sections.items():
        lines += [f"{key}:", *(f"  {line}" for line in own)] if own else []
    if ignore := [*found.frozen_task.get("ignore", ()), *sorted(drafter.modelless)]:
        lines += _lines("ignore", ignore)
    lines += [line for key, value in kept.items() if key in _AFTER for line in _lines(key, value)]
    head = [f"# Drafted from session {found.pk}.", *["# Left out:"] * bool(notes)]
    for note in notes:
        head += textwrap.wrap(_printable(note), 116, initial_indent="# - ", subsequent_indent="#   ")
    return "\n".join([*head, "tasks:", *(f"  {line}" for line in _as_item(lines))]) + "\n"


def _of_the_task(session: Session, with_task: bool, notes: list[str]) -> dict[str, Any]:
    task = session.task if with_task else None
    definition = task.definition if task else {}
    shown = masked(definition)
    kept = {"slug": f"draft-{str(session.pk)[:8]}", "prompt": session.asked or "Say here what the agent should do."}
    if task:
        kept |= {"slug": task.slug, "prompt": task.prompt} | ({"tags": task.tags} if task.tags else {})
    for key in (key for key in (*_BEFORE, *_AFTER) if key in definition):
        if MASK in json.dumps(shown[key]):
            notes.append(f"The task's `{key}`, which has a secret in it. Copy it from the task's file.")
        else:
            kept[key] = shown[key]
    if session.answer and "answer" not in kept:
        notes.append("The answer. To require one, add `answer: {mentions: …}`.")
    if not (task and (variables := definition.get("vars"))):
        return kept
    notes.append("The task's `vars` and `reference`. This is one instance of it, under a slug of its own.")
    drawn = {path: value for path, value in session.values.items() if placeholders.name_of(path) in variables}
    kept = {key: value for key, value in kept.items() if key != "reference"} | {"slug": f"{task.slug[:190]}-instance"}
    return dict(placeholders.fill_known(kept, drawn))


def _sections(drafter: Drafter) -> dict[str, list[str]]:
    groups: dict[str, list[DraftedObject]] = {}
    for each in drafter.objects.values():
        # Rows go into one entry if their lookups differ only in the last.
        where = [] if each.action == "insert" else [list(each.where), list(each.where.values())[:-1]]
        alike = [each.model._meta.label, each.action, each.values, each.links, each.may_change, where]
        groups.setdefault(json.dumps(alike, sort_keys=True), []).append(each)
    sections: dict[str, list[str]] = {"expect": [], "allow": []}
    for group in groups.values():
        entry = _entry(group)
        names = [" ".join(each.name.split()) for each in group if each.name and each.name.isprintable()]
        if names:
            names[_MOST_NAMES:] = ["…"] * (len(names) > _MOST_NAMES)
        lines = sections["allow" if "update" in entry and "set" not in entry else "expect"]
        lines += [f"# {'; '.join(names)}"] * bool(names) + _block(entry)
    for entry in drafter.emails():
        sections["expect"] += _block(entry)
    return sections


def _block(entry: dict[str, Any]) -> list[str]:
    return list(_as_item([line for key, value in entry.items() for line in _lines(key, value)]))


def _lines(key: str, value: Any) -> list[str]:
    """A key on a line of its own, even if its value is a scalar."""
    return dump({key: value}, inline=isinstance(value, dict | list)).rstrip("\n").split("\n")


def _as_item(lines: list[str]) -> Iterator[str]:
    return (f"{'  ' if number else '- '}{line}" for number, line in enumerate(lines))


def _printable(text: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in text)


def _entry(group: list[DraftedObject]) -> dict[str, Any]:
    first = group[0]
    entry: dict[str, Any] = {_VERBS[first.action]: first.model._meta.label}  # type: ignore[index]
    if first.action != "insert":
        entry["where"] = dict(first.where)
        if len(group) > 1:
            last, _ = entry["where"].popitem()
            entry["where"][f"{last}__in"] = [each.where[last] for each in group]
    wanted = [dict(first.values)]
    for link in first.links:  # in one mapping, two lookups through a relation would have to match the same link
        taken = {text.split("__")[0] for text in wanted[0]}
        if next(iter(link)).split("__")[0] in taken:
            wanted.append(link)
        else:
            wanted[0].update(link)
    if wanted[0]:
        entry["values" if first.action == "insert" else "set"] = wanted if len(wanted) > 1 else wanted[0]
    if first.may_change:
        entry["may_change"] = first.may_change
    if first.action == "insert" and len(group) > 1:
        entry["count"] = len(group)
    return entry
