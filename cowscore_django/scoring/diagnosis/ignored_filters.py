"""Find the filters that a read sent and the host did not apply, and the writes that this led astray."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from cowscore_django.protocols.bodies import objects
from cowscore_django.protocols.exchange import listed
from cowscore_django.protocols.identifiers import key_in
from cowscore_django.protocols.messages import leaves
from cowscore_django.scoring.inputs.attempt import MASK, Step, words
from cowscore_django.scoring.matching.items import Item

Statement = Mapping[str, Any]

# Parameters that page, sort or shape a list, and do not narrow it.
_NO_FILTER = re.compile(
    r"_.*|[opet]|(page|cursor|sort|expand|include|exclude|with|show|field|select|omit|csrf|utm).*"
    r"|per_?page|(max|num)_?(results|items)?|limit|offset|start|skip|size|count|top|first|last|after|before|next|all"
    r"|dir(ection)?|format|depth|brief|view|tab|lang(uage)?(_?code)?|locale|currency|tz|timezone|callback|version"
    r"|order(ing|_?by)?|(sub_)?group_?by",
    re.IGNORECASE,
)
_LOOKUP_WORDS = frozenset({"filter", "where", "eq", "exact", "iexact", "in"})
_FROM = re.compile(r'\sFROM\s+"?(\w+)')
_COLUMN = re.compile(r'(\w+)"?\."(\w+)"')
_CLAUSE_END = re.compile(r" (?:ORDER BY|LIMIT) ")
_HOUSEKEEPING = re.compile(r"(is_)?(deleted|removed|archived)(_at|_on)?|(\w+_)?id|slug|key")
_WORD_OR_FLAG = re.compile(r"[a-z_ -]+|[01]")
_LONGEST_SQL = 4000  # the journal cuts a statement there


def contradicted(step: Step) -> list[str]:
    """The filters that no query used, where the results differ in that very field."""
    filters = _filters(step)
    if not filters:
        return []
    results = [each.get("node", each) for each in objects(listed(step.exchange.result))]
    return [
        name
        for name, values in filters.items()
        if _varies(name, values, objects(results)) and not _used(name, values, step.statements)
    ]


def misleading(steps: Sequence[Step], blamed: Mapping[int, list[Item]]) -> dict[int, tuple[list[str], list[int]]]:
    """
    Map each read that misled to its ignored filters, and to the later operations that it led astray.

    Such an operation's only fault is to touch rows that the task did not ask for, and which the latest list of their
    table had brought back.
    """
    found: dict[int, tuple[list[str], list[int]]] = {}
    latest: dict[str, tuple[Step, int]] = {}  # by table: the read that listed it, and which statement did
    ignored: dict[tuple[int, int], list[str]] = {}
    for step in steps if blamed else ():
        items = blamed.get(step.number, [])
        if not (items or step.refused or step.exchange.is_write):
            for index, statement in reversed(list(enumerate(step.statements))):
                if statement.get("rows", 0) > 1 and (table := _FROM.search(str(statement.get("sql")))):
                    latest[table[1]] = step, index
        if any(item.state != "extra" for item in items):
            continue
        for table_name, keys in _touched(items).items():
            if table_name not in latest:
                continue
            read, index = latest[table_name]
            if (read.number, index) not in ignored:
                ignored[read.number, index] = list(_not_applied(read, index, table_name))
            if (names := ignored[read.number, index]) and _came_back(read, keys):
                found.setdefault(read.number, (names, []))[1].append(step.number)
                break
    return found


def _filters(step: Step) -> dict[str, list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for name, value in step.exchange.filters:
        for _, leaf in () if _NO_FILTER.fullmatch(name) else leaves(value):
            if leaf not in (None, "", MASK):
                text = str(leaf)
                found[name] += [(key_in(part) or part).strip().lower() for part in text.split(",")]
    return found


def _used(name: str, values: list[str], statements: Iterable[Statement]) -> bool:
    """Whether a query has a condition on a column of that name, or has the value. Numbers are often equal by chance."""
    about = words(name) - _LOOKUP_WORDS
    terms = {term for value in values for term in (value, *re.findall(r"[\w-]{3,}", value)) if not term.isdigit()}
    terms -= {"true", "false", "and", "not", ""}
    for statement in statements:
        sql, params = str(statement.get("sql")), _params(statement)
        if about and any(about <= words(column) for _, column in _conditions(sql)):
            return True
        if any(term in param for term in terms for param in params):
            return True
        if not params.isdisjoint(values) and any(word in sql.lower() for word in about):
            return True
    return False


def _varies(name: str, values: list[str], results: list[dict[str, Any]]) -> bool:
    about = words(name) - _LOOKUP_WORDS
    shown = [each[key] for each in results for key in each if words(key) == about]
    texts = [" ".join(str(leaf).lower() for _, leaf in leaves(value)) for value in shown]
    hits = [any(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text) for value in values) for text in texts]
    # Results that all miss may only spell the value another way, as when `state=done` is answered with state 5.
    return any(hits) and not all(hits)


def _not_applied(read: Step, index: int, table: str) -> Iterator[str]:
    """The filters that left no trace in the query that made the list, nor in those before it."""
    listing, filters, results = read.statements[index], _filters(read), listed(read.exchange.result)
    sql = str(listing.get("sql"))
    if f'"{table}"."id" IN (%s' in sql:  # a search engine chose the rows
        return
    if results and not isinstance(read.response, str) and len(results) < listing["rows"] - 1:  # Python did
        return
    for name, values in filters.items():
        if _used(name, values, read.statements[: index + 1]) or not _params(listing).isdisjoint(values):
            continue
        # The host may turn `status=open` into any condition, so a word counts only if every condition is explained.
        if not any(map(_WORD_OR_FLAG.fullmatch, values)) or _all_explained(read, listing, filters.keys() - {name}):
            yield name


def _all_explained(read: Step, listing: Statement, other_filters: Iterable[str]) -> bool:
    sql, named = str(listing.get("sql")), words(" ".join([*other_filters, read.route]))
    columns = [column for _, column in _conditions(sql) if not _HOUSEKEEPING.fullmatch(column)]
    given = set(re.findall(r"[\w-]+", read.text)) | {"true", "false"}
    unexplained = [param for param in _params(listing) if not given.issuperset(re.findall(r"[\w-]+", param))]
    return len(sql) < _LONGEST_SQL and not unexplained and all(not named.isdisjoint(words(c)) for c in columns)


def _conditions(sql: str) -> list[tuple[str, str]]:
    """The table and name of each column that the statement tests."""
    return _COLUMN.findall(_CLAUSE_END.split(sql.partition(" WHERE ")[2])[0])


def _params(statement: Statement) -> set[str]:
    return {str(leaf).strip("%").lower() for _, leaf in leaves(statement.get("params") or [])}


def _touched(items: list[Item]) -> dict[str, set[str]]:
    """By table: the keys of the existing rows that were changed, or that new and removed rows point at."""
    found: dict[str, set[str]] = defaultdict(set)
    for row in (row for item in items for row in item.rows):
        if row.existed:
            found[row.layout.name].update(str(key).lower() for key in row.key.values())
        if row.image.action != "update":
            for name, value in row.image.values.items():
                if value and (target := row.layout.table.column(name).references):
                    found[target[0]].add(value.lower())
    return found


def _came_back(read: Step, keys: set[str]) -> bool:
    """Where the answer was not stored whole, or shows no keys, it is taken to have had them."""
    shown = [str(value) for name, value in leaves(read.exchange.result) if name in ("id", "pk", "url")]
    if isinstance(read.response, str) or not shown:
        return True
    return not keys.isdisjoint((key_in(text) or text).lower() for text in shown)
