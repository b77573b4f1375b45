"""The parts that our admin pages are made of. Their looks are in static/cowscore/admin.css."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import django
from django import template
from django.core.paginator import Page
from django.template import RequestContext
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

if TYPE_CHECKING:
    from cowscore_django.models import Session
    from cowscore_django.templatetags.charts import Point

from cowscore_django.scoring.report.texts import figure, signed, words

register = template.Library()
for _filter in (figure, signed, words):
    register.filter(_filter)

_TONES = {
    "good": ("passed", "helpful", "promoted", "right", "met", "matched", "recovered", "insert", "created"),
    "bad": ("failed", "harmful", "rejected", "reject", "wrong", "extra", "delete", "deleted", "conflicted", "gave up"),
    "warn": (
        "wasted",
        "errored",
        "stale",
        "flagged",
        "flag",
        "confirm",
        "missing",
        "repeated",
        "held",
        "sent",
        "blocked",
    ),
    "info": ("open", "reference", "update", "updated"),
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words}
_LONGEST_VALUE = 400
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(\.\d+)?\+00:00")


@register.filter
def tone(word: object) -> str:
    """The colour of a verdict, status, action or decision: good, bad, warn, info or quiet."""
    return _TONE_OF.get(words(word), "quiet")


@register.simple_tag
def badge(word: object, colour: str = "") -> SafeString:
    return format_html('<span class="cow-badge cow-{}">{}</span>', colour or tone(word), words(word))


@register.simple_tag
def result(session: "Session") -> SafeString:
    """Badges for how a session stands. Select its score with it."""
    score = getattr(session, "score", None)
    marks = ["passed" if score.passed else "failed"] if score else []
    if session.status != "scored" or not score:
        marks.append(session.status)
    if score and score.stale:
        marks.append("stale")
    return format_html_join(" ", "{}", ((badge(mark),) for mark in marks))


@register.filter
def short_id(session_id: object) -> str:
    return str(session_id)[:8]


@register.filter
def past(action: str) -> str:
    return {"insert": "created", "update": "updated", "delete": "deleted"}.get(action, action)


@register.filter
def heat(number: float | None, passed: bool = True) -> str:
    """The class of a heat-map cell, for a figure from 0 to 1. What did not pass is never green."""
    if not isinstance(number, int | float):
        return "cow-heat cow-quiet"
    level = 0 if number <= 0 else 4 if number >= 1 else 1 + int(number * 3)
    return f"cow-heat cow-heat-{level if passed else min(level, 2)}"


@register.filter
def value(item: object) -> SafeString:
    """One value of a row, already masked, so that null, empty and long ones read unmistakably."""
    if item is None or item == "":
        return format_html('<span class="cow-null">{}</span>', "null" if item is None else "empty")
    text = item if isinstance(item, str) else json.dumps(item, ensure_ascii=False, default=str)
    if moment := _MOMENT.fullmatch(text):
        return format_html('<time datetime="{}">{} {}<small>{} UTC</small></time>', text, *moment.groups(""))
    if len(text) <= _LONGEST_VALUE:
        return format_html('<span class="cow-value">{}</span>', text)
    return format_html(
        '<details class="cow-long"><summary>{}…</summary><span class="cow-value">{}</span></details>', text[:120], text
    )


@register.filter
def pretty(item: object) -> str:
    """Text as it is, anything else as indented JSON. For a <pre>."""
    return item if isinstance(item, str) else json.dumps(item, ensure_ascii=False, indent=2, default=str)


@register.inclusion_tag("cowscore/admin/parts/tile.html")
def tile(label: str, shown: object, note: str = "", colour: str = "", bar: float | None = None) -> dict[str, Any]:
    """A big figure, inside <div class="cow-tiles">. `bar`, from 0 to 1, draws a gauge under it."""
    width = f"{100 * min(max(bar, 0), 1):.1f}" if isinstance(bar, int | float) else None
    return {"label": label, "shown": shown, "note": note, "colour": colour, "width": width}


@register.inclusion_tag("cowscore/admin/parts/chart.html")
def chart(points: Sequence["Point"], description: str) -> dict[str, Any]:
    # Django imports every app's tags on every host, and importing our admin package needs the admin installed.
    from cowscore_django.templatetags.charts import lay_out

    return {"description": description, **lay_out(points)}


@register.inclusion_tag("cowscore/admin/parts/pager.html", takes_context=True)
def pager(context: RequestContext, page: "Page[Any]", name: str = "page", anchor: str = "") -> dict[str, Any]:
    """Links to the other pages, keeping the rest of the query."""
    query = context.request.GET.copy()
    links = []
    for number in page.paginator.get_elided_page_range(page.number, on_each_side=2, on_ends=1):
        query[name] = str(number)
        linked = isinstance(number, int) and number != page.number
        links.append((number, f"?{query.urlencode()}#{anchor}" if linked else ""))
    return {"page": page, "links": links}


@register.inclusion_tag("cowscore/admin/parts/list_pages.html")
def list_pages(cl: Any) -> dict[str, Any]:
    """The page links of an admin list, without the admin's own count, which would read "108 audit"."""
    return {"cl": cl, "page_range": cl.paginator.get_elided_page_range(cl.page_num) if cl.multi_page else ()}


@register.simple_tag
def crumbs_are_a_list() -> bool:
    """Django 6.1 made the admin's breadcrumbs an <ol>, and styles nothing else."""
    return django.VERSION >= (6, 1)


@register.filter
def pairs(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """In a template, `mapping.items` would find a header or a column that is itself called "items"."""
    return list(mapping.items())


@register.filter
def any_has(mappings: Sequence[dict[str, Any]], key: str) -> bool:
    return any(key in mapping for mapping in mappings)


@register.filter
def effect_fields(detail: dict[str, Any], kind: str) -> list[tuple[str, Any]]:
    """What an effect's table lists: not what is empty, nor the bodies, which are shown below it."""
    apart = ("body", "approved", "alternatives") if kind == "email" else ("body", "approved")
    order = {name: place for place, name in enumerate(("from", "to", "cc", "bcc", "subject", "method", "url"))}
    return [
        (words(name), ", ".join(map(str, item)) if kind == "email" and isinstance(item, list) else item)
        for name, item in sorted(detail.items(), key=lambda pair: order.get(pair[0], len(order)))
        if name not in apart and item not in (None, "", [], {})
    ]
