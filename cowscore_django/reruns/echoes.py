"""
Values that the host made up, and that the agent sent back: a login's cookie, a token, an order's code.

A re-run makes up others, so they take the place of the old ones in later requests. A wrong replacement cannot pass
unseen, because the outcome is compared with the recorded one afterwards.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.http.response import HttpResponseBase

from cowscore_django.context import Draft
from cowscore_django.host.foreign_keys import as_uuid
from cowscore_django.protocols import exchange_of
from cowscore_django.redaction import is_secret_value
from cowscore_django.redaction.names import looks_random
from cowscore_django.reruns.recording import Recording
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Table

_SHORTEST = 6
_SHORTEST_TOKEN = 20  # when its name does not say that it is one
_CODE = re.compile(r"(?=.*(\d|[a-z][A-Z]|[A-Z]{4}))[\w.:+=/-]+")
_NAMES_A_ROW = re.compile(r"slug|code|key|token|ref|(^|_)id$")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def issued_by(response: HttpResponseBase, draft: Draft) -> dict[str, str]:
    """The cookies and tokens in a response, by their place in it."""
    cookies = {
        f"cookie {name}": morsel.coded_value
        for name, morsel in response.cookies.items()
        if morsel.value and name not in (settings.CSRF_COOKIE_NAME, "messages")  # no later request depends on these
    }
    headers = {
        f"header {name}": value for name, value in response.items() if is_secret_value(name, value) and _is_code(value)
    }
    return cookies | headers | dict(_tokens(draft.response_body, "body", "", not exchange_of(draft).is_safe))


def _tokens(value: Any, place: str, name: str, unnamed_too: bool) -> Iterator[tuple[str, str]]:
    """Lists are passed over: their items are production's rows, which may come in another order now."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _tokens(item, f"{place} {key}", str(key), unnamed_too)
    elif isinstance(value, str) and _is_code(value):
        unnamed = unnamed_too and looks_random(value, _SHORTEST_TOKEN) and not as_uuid(value) and "/" not in value
        if unnamed or is_secret_value(name, value):
            yield place, value


def _is_code(text: str) -> bool:
    return len(text) >= _SHORTEST and bool(_CODE.fullmatch(text)) and not _DATE.match(text)


def _is_slug(text: str) -> bool:
    return len(text) >= _SHORTEST and bool(re.fullmatch(r"[\w.-]+", text))


def made_up_in_rows(then: list[RowChange], now: list[RowChange], tables: Mapping[str, Table]) -> dict[str, str]:
    """The codes in an operation's new rows that came out differently, old to new."""
    found = {}
    for name in {change.table for change in then if change.action == "insert"}:
        old, new = ([c.after for c in side if (c.table, c.action) == (name, "insert")] for side in (then, now))
        known = {text for row in new for text in row.values()}
        columns = [c.name for c in tables[name].columns if c.kind in ("text", "uuid") and not c.references]
        for before, after in zip(old, new, strict=False):
            for column, was, is_now in ((column, before.get(column), after.get(column)) for column in columns):
                is_code = _is_slug if _NAMES_A_ROW.search(column) else _is_code
                if was and is_now and was not in known and is_code(was) and is_code(is_now):
                    found[was] = is_now
    return found


def with_replacements(recording: Recording, replaced: Mapping[str, str]) -> Recording:
    """Only a whole value is replaced: a path's segment, a parameter, a cookie. A sentence that quotes one is left."""
    meta, path, body = dict(recording.meta), recording.path_info, recording.body
    for old, new in replaced.items():
        for was, now in {(old, new), (quote(old, safe=""), quote(new, safe=""))}:
            if was == old:
                path = _swap(path, was, now, "/", "/.")
                meta |= {n: _swap(v, was, now, r"\s=/\"", r";,&/?\"") for n, v in meta.items() if n.startswith("HTTP_")}
            meta["QUERY_STRING"] = _swap(meta.get("QUERY_STRING", ""), was, now, "=", "&")
            if was.isascii() and now.isascii() and was.encode() in body:
                body = _swap(body.decode("latin-1"), was, now, r"\"=/\n", r"\"&/?\r\\").encode("latin-1")
    return replace(recording, meta=meta, path_info=path, body=body)


def _swap(text: str, old: str, new: str, before: str, after: str) -> str:
    if old not in text:
        return text
    return re.sub(rf"(?<![^{before}]){re.escape(old)}(?![^{after}])", lambda _: new, text)
