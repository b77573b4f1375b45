"""Which tables a request was about: those that took its values, as opposed to those that got a copy of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cowscore_django.host.conventions import is_named_as_log
from cowscore_django.host.models import model_for_label
from cowscore_django.learning.requests import Argument, Request, Write
from cowscore_django.rows.values import decode_all
from cowscore_django.scoring.inputs.attempt import words

_MOST_SEARCHED = 100  # arguments or rows of one request, where each must be looked for inside longer values

Place = tuple[Write, str]  # a row and a column


@dataclass
class Subjects:
    tables: dict[str, str] = field(default_factory=dict)  # by name, each with the reason as a clause
    copies: set[str] = field(default_factory=set)  # tables that hold a second copy of a text that the request gave
    buried: list[tuple[str, set[str]]] = field(default_factory=list)  # a text that no column took, and who contains it


def subjects_of(request: Request) -> Subjects:
    found = Subjects()
    # The request's own writes come first, since it is the first holder of a value that owns it.
    writes = sorted(request.writes, key=lambda write: (not write.direct, is_named_as_log(write.table)))
    by_name: dict[frozenset[str], list[Place]] = {}
    by_value: dict[str | None, list[Place]] = {}
    for write in writes:
        for name, text in write.row.items():
            if write.change.action != "delete":
                by_name.setdefault(_words((write, name)), []).append((write, name))
            by_value.setdefault(text and text.strip(), []).append((write, name))

    homeless = []
    for argument in request.arguments:
        holders = by_value.get(argument.text, []) if argument.text else []
        owners = list(_owners(request, argument, holders, by_name.get(argument.words, []) if argument.words else []))
        for write, name in owners:
            reason = f"{request.route} sets its {write.table.column(name).field or name}"
            found.tables.setdefault(write.table.name, reason)
        if argument.distinctive and owners:
            found.copies |= {write.table.name for write, name in holders if write.table.column(name).kind == "text"}
        elif argument.distinctive and argument.text and not model_for_label(argument.text):  # that one is only a type
            homeless.append(argument.text)
    if request.is_read:
        return found
    for write in writes:
        if request.is_called_after(write.table.label.rpartition(".")[2]):
            found.tables.setdefault(write.table.name, f"{request.route} is named after it")
    for text in homeless[:_MOST_SEARCHED]:
        if tables := {write.table.name for write in writes if contains(write, text)}:
            found.buried.append((text, tables))
    found.buried += _drafts(request, writes)
    return found


def contains(write: Write, text: str) -> bool:
    return any(text in value for value in write.row.values() if value)


def _drafts(request: Request, writes: list[Write]) -> Iterator[tuple[str, set[str]]]:
    """
    Texts in a new row's JSON, under an argument's name, that the column of that name does not hold. A draft of a page's
    body is one, even if the host rewrote it on its way in.
    """
    given = {argument.words for argument in request.arguments if argument.distinctive}
    texts = ((w, name) for w in writes[:_MOST_SEARCHED] for name in w.row if w.table.column(name).kind == "text")
    held: dict[frozenset[str], set[str | None]] = {}
    for write, name in texts:
        if not is_named_as_log(write.table):
            held.setdefault(_words((write, name)), set()).add(write.row[name])
    for write in (write for write in writes[:_MOST_SEARCHED] if write.change.action == "insert"):
        for document in decode_all(write.table, write.row).values():
            for name, text in document.items() if isinstance(document, dict) else ():
                if words(name) in given and isinstance(text, str) and text not in held.get(words(name), {text}):
                    yield text, {write.table.name}


def _owners(request: Request, argument: Argument, holders: list[Place], namesakes: list[Place]) -> Iterator[Place]:
    """The places that an argument was meant for: by name and value, or else by either."""
    if exact := [place for place in holders if _words(place) & argument.words]:
        if not request.exchange.is_safe or _words(exact[0]) == argument.words:
            yield exact[0]
        if not request.is_read:
            yield from (place for place in exact[1:] if _is_owner_too(place, argument))
    elif not request.is_read:
        # The host changed the value on its way in, or stores it under another name.
        plain = [place for place in namesakes if not is_named_as_log(place[0].table)]
        # A log's `comment` or `action` may share no more than its name with a form's.
        meant = plain or (namesakes if argument.distinctive and argument.words != {"action"} else [])
        yield from [place for place in meant if place[0].direct] or meant[:1]
        yield from holders[:1] if argument.distinctive else ()


def _is_owner_too(place: Place, argument: Argument) -> bool:
    """A log repeats the keys and values of the row that it describes. Any other second holder may be work."""
    write, name = place
    is_copy = write.table.column(name).references or is_named_as_log(write.table) or not write.direct
    return not is_copy and write.change.action != "delete" and _words(place) == argument.words


def _words(place: Place) -> frozenset[str]:
    column = place[0].table.column(place[1])
    return words(column.field or column.name)
