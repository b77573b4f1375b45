"""What a session did to each object, as lookups."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from django.db import models

from cowscore_django.equality.documents import ABSENT, differences, respelt_in_json
from cowscore_django.equality.spelling import LINE_ENDINGS, with_plain_line_endings
from cowscore_django.host.conventions import TITLES
from cowscore_django.host.models import Model, fields_by_column, model_of, table_name, table_owners
from cowscore_django.host.secrets import is_secret
from cowscore_django.models import Session
from cowscore_django.redaction import MASK
from cowscore_django.references.drafts.naming import readable
from cowscore_django.rows.selectors import Selectors
from cowscore_django.scoring.inputs.attempt import Outgoing, Step
from cowscore_django.scoring.inputs.outcome import Outcome, Row
from cowscore_django.scoring.inputs.rules import Layouts
from cowscore_django.scoring.matching.tolerance import Tolerance
from cowscore_django.scoring.storage.attempts import attempt_of, masking, snapshot_of
from cowscore_django.scoring.storage.snapshots import rules_from, todays_settings
from cowscore_django.scoring.values.origins import acting_user
from cowscore_django.suites.expectations.excuses import applies
from cowscore_django.suites.fields import find_field

_MOST_NAMED = 500  # rows that get readable lookups: each costs a few queries
_PLAIN_KEY = re.compile(
    r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*"
)  # a lookup would take "0" for an index, and split "a__b"


@dataclass
class DraftedObject:
    """A row, with its rows in parents' tables and its links."""

    model: Model
    action: str
    where: dict[str, Any]
    name: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    links: list[dict[str, Any]] = field(default_factory=list)
    may_change: list[str] = field(default_factory=list)


def _by_key(own: Any, old: Any, new: Any) -> dict[str, Any]:
    """A lookup for each key that changed in a JSON object, so that production may change the others."""
    if not (isinstance(old, dict) and isinstance(new, dict)) or MASK in json.dumps(old):
        return {}
    found: dict[str, Any] = {}
    for path, before, after in differences(old, new):
        if not all(_PLAIN_KEY.fullmatch(key) and not own.get_lookup(key) for key in path):
            return {}
        if after is ABSENT:
            found["__".join([own.name, *path, "isnull"])] = True
        elif not respelt_in_json(before, after):
            found["__".join([own.name, *path])] = after
    return found


class Drafter:
    def __init__(self, session: Session) -> None:
        attempt = attempt_of(session, snapshot_of(session))
        rules = rules_from(todays_settings())
        rules = replace(rules, ignore=rules.ignore | Selectors(session.frozen_task.get("ignore", ())))
        self.outcome, self.show, self.names = (
            Outcome(attempt, Layouts(rules, attempt)),
            masking([attempt]),
            attempt.names,
        )
        self.objects: dict[tuple[Model, str], DraftedObject] = {}
        self.modelless: set[str] = set()
        self.free: set[str] = set()  # fields whose values cannot be expected
        self.by_key: set[str] = set()  # models with a row that only its key names
        self._named: dict[str, dict[str, Any] | None] = {}

    def notes(self) -> Iterator[str]:
        """What the draft leaves out."""
        steps, layouts = self.outcome.attempt.steps, self.outcome.layouts
        unscored = {layouts[c.table].table.label for step in steps for c in step.changes if layouts[c.table].ignored}
        notices = {to for step in steps for each in step.sent for to in each.targets if not self._is_aim(step, each)}
        for text, names in (
            ("Secrets, and values that the host made up", self.free),
            ("Bookkeeping and ignored tables", unscored - self.modelless),
            ("Tables without a model, which cannot be expected", self.modelless),
            ("Notices and calls that the host sent to", notices),
            ("Readable lookups for rows that only a key tells apart, of", self.by_key),
        ):
            if names:
                yield f"{text}: {', '.join(sorted(names))}."

    def emails(self) -> Iterator[dict[str, Any]]:
        sent = (each for step in self.outcome.steps for each in step.sent if self._is_aim(step, each))
        for (targets, subject), count in Counter((tuple(each.targets), each.what) for each in sent).items():
            lookups = {"recipients": list(targets)} | ({"subject": subject} if subject and MASK not in subject else {})
            yield {"email": lookups} | ({"count": count} if count > 1 else {})

    def _is_aim(self, step: Step, effect: Outgoing) -> bool:
        return effect.kind == "email" and step.number not in self.outcome.wrote

    def name(self, model: Model, key: dict[str, Any]) -> dict[str, Any] | None:
        known = f"{model._meta.label} {key}"
        if known not in self._named:
            self._named[known] = readable(model, key) if len(self._named) < _MOST_NAMED else None
        if not self._named[known]:
            self.by_key.add(model._meta.label)
        return self._named[known]

    def collect(self) -> None:
        """Runs on the data that the session started from, as it is today."""
        self.objects.clear()
        self.implied = Tolerance(self.outcome, ())
        rows = [row for row in self.outcome.rows if row.action]
        for row in rows:
            if row.action == "delete" and row not in self.implied.free:
                self.implied.follow([row])
        links = []
        for row in rows:
            model = model_of(row.layout.table)
            if model is None:
                self.modelless.add(row.layout.name)
            elif row.action == "update" and self.implied.covers(row, row.image):
                continue
            elif row not in self.implied.free:
                if model._meta.auto_created:
                    links.append((model, row))
                else:
                    self.add(model, row)
        for model, row in links:
            self.link(model, row)
        for each in (each for each in self.objects.values() if each.action != "insert" and list(each.where) == ["pk"]):
            each.where = self.name(each.model, each.where) or each.where

    def add(self, model: Model, row: Row) -> None:
        assert row.action
        shown = self.show(row.layout.table, row.image.values | row.key)
        key = [shown[name] for name in row.layout.table.key]
        where, columns = {"pk": key[0]}, list(fields_by_column(model).values())
        if len(key) > 1 or MASK in key:
            known = [each for each in columns if shown.get(each.column) not in (None, MASK)]
            where = {each.name: shown[each.column] for each in known if each.is_relation or each.column in row.key}
        own = DraftedObject(model, row.action, where, self.names.row(row.layout.name, row.key) or "")
        own = self.objects.setdefault((table_owners(model)[-1], ", ".join(map(str, row.key.values()))), own)
        if issubclass(model, own.model):
            own.model = model
        if row.action == "delete":
            return
        for each in columns:
            name, text = each.column, row.image.values.get(each.column)
            if row.existed and (name not in row.image.changed or self.implied.column(row, name)):
                continue
            if not row.existed and (name not in row.layout.compared or row.layout.at_default(name, text)):
                continue
            step = row.writer(row.image, name)
            if (step and text == step.actor and acting_user(row, name, step)) or (
                each.primary_key and each.is_relation
            ):
                continue
            if lookup := self.lookup(row, each, text, shown.get(name)):
                own.values.update(lookup)
                continue
            self.free.add(f"{model._meta.label}.{each.name}")
            if row.existed:
                own.may_change.append(each.name)

    def lookup(self, row: Row, own: Any, text: str | None, value: Any) -> dict[str, Any]:
        traits, name = row.layout.traits, own.column
        if is_secret(own) or MASK in json.dumps(value):
            return {}
        if own.is_relation and text is not None:
            return self.pointer(own.name, own, text, value)
        made_up = name in row.layout.random or name in traits.paths or name in traits.generic or not own.editable
        if made_up or self.outcome.clock.is_now(text) or row.layout.table.column(name).kind in ("bytes", "other"):
            return {}
        if not isinstance(own, models.JSONField):
            return {
                own.name: with_plain_line_endings(value) if isinstance(value, str) and applies(LINE_ENDINGS) else value
            }
        if text is None:
            return {f"{own.name}__isnull": True}
        old = self.show(row.layout.table, {name: row.image.changed[name]})[name] if row.existed else None
        return _by_key(own, old, value) or {own.name: value}

    def pointer(self, prefix: str, own: Any, text: str, value: Any) -> dict[str, Any]:
        """A lookup for a foreign key, by the target's name if possible: a new row's key differs between sessions."""
        target, model = own.target_field, own.related_model
        words: list[Any] = [
            f for f in model._meta.concrete_fields if isinstance(f, models.CharField) and not is_secret(f)
        ]
        new = self.outcome.find(table_name(model), {target.column: text})
        if new and not new.existed:
            shown = self.show(new.layout.table, new.versions[-1].values)
            for each in sorted(words, key=lambda f: (f.name not in TITLES, not f.unique)):
                if shown.get(each.column) and each.column not in new.layout.random and each.editable:
                    return {f"{prefix}__{each.name}": shown[each.column]}
            return {f"{prefix}__isnull": False}
        if not new and (found := self.name(model, {target.name: text})):
            return {f"{prefix}__{lookup}": wanted for lookup, wanted in found.items()}
        return {prefix: value}

    def link(self, model: Model, row: Row) -> None:
        owner: Any = model._meta.auto_created
        relation = next(each for each in owner._meta.local_many_to_many if each.remote_field.through is model)
        back, onward = (
            find_field(model, name) for name in (relation.m2m_field_name(), relation.m2m_reverse_field_name())
        )
        values, shown = row.image.values, self.show(row.layout.table, row.image.values)
        here, there = (str(values[each.column]) for each in (back, onward))
        name = self.names.target(row.layout.table, back.column, here) or ""
        own = self.objects.setdefault(
            (table_owners(owner)[-1], here), DraftedObject(owner, "update", {"pk": shown[back.column]}, name)
        )
        if issubclass(owner, own.model):
            own.model = owner
        lookup = self.pointer(relation.name, onward, there, shown[onward.column])
        own.links.append(lookup if row.action == "insert" else {"not": lookup})
