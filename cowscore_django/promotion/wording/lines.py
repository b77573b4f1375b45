"""The net of some operations as one line for each object: "WEB-7: assignees + Carol; labels + bug"."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from cowscore_django.host.foreign_keys import Target
from cowscore_django.host.links import link_ends, readded_links
from cowscore_django.host.models import Model, fields_by_column, fields_of, model_for_table, model_of
from cowscore_django.host.secrets import shown
from cowscore_django.host.soft_deletes import action_of, marked_deleted, soft_columns
from cowscore_django.host.trees import tree_columns, tree_of
from cowscore_django.policies.matches import is_set
from cowscore_django.promotion.wording.fields import briefly, choice, field_name, is_stamp
from cowscore_django.promotion.wording.names import RowNames, by_key, noun
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.rows.changes import Action, Values
from cowscore_django.rows.net import Net, NetRow
from cowscore_django.rows.tables import Table

_MOST_PARTS = 8
_VERBS = {"delete": "deletes", "insert": "creates", "update": "changes"}


@dataclass(frozen=True)
class _Relation:
    """The many-to-many field that a table of links belongs to."""

    name: str
    owner: Model
    owner_column: str
    other_column: str


@dataclass
class _Subject:
    """What one line is about: a row, with the links that it gains or loses. Either may be missing."""

    table: str
    target: Target | None
    row: NetRow | None = None
    action: Action = "update"
    links: list[tuple[_Relation, NetRow]] = field(default_factory=list)


@dataclass(frozen=True)
class Line:
    action: Action
    noun: str
    name: str  # empty for a new row that has none
    parts: list[str]
    rows: list[NetRow]  # all that it stands for

    @property
    def lead(self) -> str:
        return {"insert": f"New {self.noun}", "delete": f"Deletes {self.noun}"}.get(self.action, "")

    def __str__(self) -> str:
        subject = f"{self.lead} {self.name}".strip()
        return f"{subject}: {'; '.join(self.parts)}" if self.parts else subject


class NetEffect:
    """Every row of the net is in one line or in `bookkeeping`. Only the lines that are asked for are put into words."""

    def __init__(self, work: Work, steps: Iterable[WorkStep], names: RowNames) -> None:
        self._work, self._names = work, names
        self.rows = list(Net(change for step in steps for change in step.changes))
        self.bookkeeping: list[NetRow] = []
        subjects: dict[object, _Subject] = {}
        readded = readded_links(self.rows, work.tables)
        for row in self.rows:
            table = work.tables[row.table]
            if row in readded or self._is_bookkeeping(table, row):
                self.bookkeeping.append(row)
            elif link := _as_link(table, row):
                relation, owner = link
                subjects.setdefault(owner, _Subject(owner[0], owner)).links.append((relation, row))
            else:
                target = (table.name, table.key[0], str(row.key[table.key[0]])) if len(table.key) == 1 else None
                subject = subjects.setdefault(target or row, _Subject(table.name, target))
                if subject.row:  # another row has since taken its key
                    subject = subjects[row] = _Subject(table.name, target)
                subject.row, subject.action = row, action_of(table, row)
        # Deletes come first, so that a long list cannot hide one.
        self._subjects = sorted(subjects.values(), key=lambda subject: subject.action != "delete")

    def __len__(self) -> int:
        return len(self._subjects)

    def lines(self, most: int) -> list[Line]:
        return [self._line(subject) for subject in self._subjects[:most]]

    def rest(self, shown: int) -> str:
        """What follows the first lines, such as "creates 30 labels; changes 2 issues"."""
        return _in_words(Counter((subject.action, subject.table) for subject in self._subjects[shown:]), _VERBS)

    def bookkeeping_in_words(self) -> str:
        """Such as "creates 4 activities; touches 2 issues"."""
        counts = Counter((action_of(self._work.tables[row.table], row), row.table) for row in self.bookkeeping)
        return _in_words(counts, _VERBS | {"update": "touches"})

    def headline(self, most: int = 3) -> str:
        """A few lines of text."""
        rest = self.rest(most)
        return "\n".join([*map(str, self.lines(most)), *([f"Also {rest}"] if rest else [])])

    def _is_bookkeeping(self, table: Table, row: NetRow) -> bool:
        if row.action == "insert" and _relation(table) and marked_deleted(table, row.after):
            return True  # a link that one save added, and the next soft-deleted
        trivial = action_of(table, row) == "update" and not self._edited(table, row) and not _moved(table, row)
        return trivial or not self._work.counts(row)

    def _line(self, subject: _Subject) -> Line:
        row, parts = subject.row, list[str]()
        if row:
            table = self._work.tables[row.table]
            name = self._names.row(table, row.key)
            if subject.action == "insert":
                parts = list(self._values(table, row.after, self._edited(table, row), name))
            elif subject.action == "update":
                name, parts = self._names.row_or_key(table, row.key), list(self._edits(table, row))
            elif not name:
                name = ", ".join(map(str, shown(table, row.key).values()))
        else:
            assert subject.target
            name = self._names.target(subject.target) or by_key(subject.table, subject.target[2:])
        if len(parts) > _MOST_PARTS + 1:
            parts[_MOST_PARTS:] = [f"{len(parts) - _MOST_PARTS} more fields"]
        if subject.action != "delete":  # its links go with it
            parts += self._link_parts(subject.links)
        rows = [*([row] if row else []), *(link for _, link in subject.links)]
        return Line(subject.action, noun(model_for_table(subject.table), subject.table), name, parts, rows)

    def _edited(self, table: Table, row: NetRow) -> list[str]:
        """The columns that were written, less those that are bookkeeping."""
        incidental = self._work.incidental(table) & row.after.keys()
        if row.action == "update":  # an ignored value counts if the request itself gave it
            incidental -= {c for c in incidental if self._work.counts(replace(row, after={c: row.after[c]}))}
        edited = row.after.keys() - incidental - tree_columns(table)
        in_order = {**fields_by_column(model_of(table)), **row.after}
        return [column for column in in_order if column in edited and not is_stamp(table.column(column))]

    def _edits(self, table: Table, row: NetRow) -> Iterator[str]:
        if _moved(table, row):
            yield "place in the tree changed"
        columns = self._edited(table, row)
        before, after = (self._words(table, row.context | side, columns) for side in (row.before, row.after))
        for column in columns:
            # They read the same when they are secret, or differ only past the part that is quoted.
            change = "changed" if before[column] == after[column] else f"{before[column]} → {after[column]}"
            yield f"{field_name(model_of(table), column)} {change}"

    def _values(self, table: Table, values: Values, columns: list[str], name: str = "") -> Iterator[str]:
        """What a new row sets, apart from its own key, its defaults and what its name has said."""
        columns = [
            column
            for column in columns
            if (text := values[column]) and is_set(table, table.column(column), text)
            if table.column(column).references or not (column in table.key or _says(name, text))
        ]
        for column, words in self._words(table, values, columns).items():
            yield f"{field_name(model_of(table), column)} {words}"

    def _words(self, table: Table, values: Values, columns: list[str]) -> dict[str, str]:
        names, model = self._names.pointed_at(table, values, columns), model_of(table)
        return {
            column: names.get(column) or choice(model, column, value) or briefly(table.column(column), value)
            for column, value in shown(table, {column: values.get(column) for column in columns}).items()
        }

    def _link_parts(self, links: list[tuple[_Relation, NetRow]]) -> Iterator[str]:
        grouped: dict[_Relation, dict[str, list[NetRow]]] = {}
        for relation, row in links:
            grouped.setdefault(relation, {"+": [], "−": []})["+" if row.action == "insert" else "−"].append(row)
        for relation, signed in grouped.items():
            words = [relation.name]
            for sign, rows in signed.items():
                if rows:
                    more = f" and {len(rows) - _MOST_PARTS} more" if len(rows) > _MOST_PARTS else ""
                    words.append(f"{sign} {', '.join(self._other_end(relation, r) for r in rows[:_MOST_PARTS])}{more}")
            yield " ".join(words)

    def _other_end(self, relation: _Relation, row: NetRow) -> str:
        """With what a new link says of its own, such as a role. A project or tenant that its owner has too is not."""
        table, values = self._work.tables[row.table], row.context | row.before | row.after
        name = self._words(table, values, [relation.other_column])[relation.other_column]
        if row.action != "insert":
            return name
        scope = {column for column, each in fields_by_column(relation.owner).items() if each.is_relation}
        known = {relation.owner_column, relation.other_column, *scope, *soft_columns(table)}
        own = ", ".join(self._values(table, values, [c for c in self._edited(table, row) if c not in known]))
        return f"{name} ({own})" if own else name


def _moved(table: Table, row: NetRow) -> bool:
    """Whether a tree's own columns changed, where they are all that tells of a move: the tree has no parent key."""
    tree = tree_of(table)
    places = (column for role, column in tree.columns.items() if role != "children") if tree else ()
    return bool(tree and "parent" not in tree.columns and any(column in row.after for column in places))


def _as_link(table: Table, row: NetRow) -> tuple[_Relation, Target] | None:
    """The field and the owner of a link that is added or removed. A link that is only edited has a line of its own."""
    relation = _relation(table)
    if relation is None or action_of(table, row) == "update":
        return None
    references = table.column(relation.owner_column).references
    owner = (row.context | row.before | row.after).get(relation.owner_column)
    secret = owner != str(shown(table, {relation.owner_column: owner})[relation.owner_column])
    return (relation, (*references, owner)) if references and owner and not secret else None


@lru_cache(maxsize=1024)
def _relation(table: Table) -> _Relation | None:
    """None unless the table holds the links of a ManyToManyField."""
    end = next((end for end in link_ends(table) if end.declares), None)
    owner = model_for_table((table.column(end.column).references or ("",))[0]) if end else None
    if end is None or owner is None:
        return None
    name = str(getattr(fields_of(owner).get(end.name), "verbose_name", end.name))
    return _Relation(name, owner, end.column, end.member_column)


def _says(name: str, text: str) -> bool:
    """Whether a row's name holds this value. A short one, such as "5" or "t", may be there by chance."""
    return text == name or (len(text) > 8 and text in name)


def _in_words(counts: Counter[tuple[Action, str]], verbs: dict[str, str]) -> str:
    return "; ".join(f"{verbs[does]} {n} {noun(model_for_table(name), name, n)}" for (does, name), n in counts.items())
