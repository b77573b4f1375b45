"""Everyday ORM code, a request for each function. What one returns shows whether it did its work."""

import hashlib
import os
from collections.abc import Callable
from typing import Any, TypeVar
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import Count, F, Sum

from benchmarks.host.models import Item, Shelf, Ticket

WORK: dict[str, Callable[..., Any]] = {}
_F = TypeVar("_F", bound=Callable[..., Any])
NEW = 10**8  # the numbers of new rows start here


def served(function: _F) -> _F:
    WORK[function.__name__] = function
    return function


def key(name: object) -> UUID:
    """As in fill.sql."""
    return UUID(hashlib.md5(str(name).encode()).hexdigest())


def _new_item(n: int, **values: Any) -> Item:
    named = {"title": f"New item {n}", "summary": f"What there is to say about new item {n}"}
    return Item(shelf_id=key(f"shelf {n % 1000}"), number=NEW + n, batch=-1, **{**named, **values})


@served
def read_one(n: int) -> Any:
    item = Item.objects.get(pk=key(n))
    return item.title, item.stock


@served
def read_page(n: int) -> Any:
    items = Item.objects.filter(shelf=key(f"shelf {n % 1000}")).select_related("shelf").order_by("number")[:50]
    return [(item.title, item.shelf.name) for item in items]


@served
def count_batch(n: int) -> Any:
    return Item.objects.filter(batch=n).count()


@served
def sum_all(n: int) -> Any:
    return Item.objects.aggregate(stock=Sum("stock"), rows=Count("*"))


@served
def update_one(n: int) -> Any:
    return Item.objects.filter(pk=key(n)).update(stock=F("stock") + 1)


@served
def update_batches(n: int, batches: int = 1) -> Any:
    return Item.objects.filter(batch__gte=n, batch__lt=n + batches).update(stock=F("stock") + 1)


@served
def insert(n: int, rows: int = 1) -> Any:
    return len(Item.objects.bulk_create([_new_item(n + offset, stock=1) for offset in range(rows)]))


@served
def delete_one(n: int) -> Any:
    return Item.objects.filter(pk=key(n)).delete()[0]


@served
def step(n: int, rows: int, slip: bool) -> Any:
    """An operation to be scored: it creates half of its rows and edits the others. A slip gets one of each wrong."""
    numbers = range(n * rows // 2, (n + 1) * rows // 2)
    values = {"status": "ordered", "rating": 4, "price": "12.50", "due": "2031-05-01", "tags": ["new"], "note": "Rush"}
    items = [_new_item(number, stock=number, **values) for number in numbers]
    if slip:
        items[0].summary, items[0].rating = f"What there is to tell about new item {numbers[0]}", 2
    edited = Item.objects.filter(pk__in=[key(number) for number in numbers[1:]]).update(status="sold", featured=True)
    edited += Item.objects.filter(pk=key(numbers[0])).update(status="lost" if slip else "sold", featured=True)
    return len(Item.objects.bulk_create(items)) + edited


@served
def score(reference: str, session: str, store: bool) -> Any:
    if os.environ.get("BENCH_PEER"):
        from benchmarks.host import peer

        return peer.score(reference, session)

    from cowscore_django import score_session
    from cowscore_django.models import OperationScore, Session
    from cowscore_django.scoring import storage
    from cowscore_django.scoring.storage.assessment import assess

    if not store:
        found = Session.objects.get(pk=session)
        worked_out = assess(found, storage.goal(found)).result
        return {"paired": worked_out.figures.matched, "operations": len(worked_out.operations)}
    result = score_session(session)
    scored = OperationScore.objects.filter(operation__session=UUID(session))
    return {"paired": result.matched, "operations": scored.count()}


@served
def create_with_automatic_key() -> Any:
    return Ticket.objects.create(title="First").pk is not None


@served
def set_to_null() -> Any:
    Item.objects.filter(pk=key(1)).update(note=None)
    return Item.objects.get(pk=key(1)).note


@served
def break_unique() -> Any:
    return _refused(lambda: Shelf.objects.create(name="Shelf 1"))


@served
def break_foreign_key() -> Any:
    return _refused(lambda: Item.objects.filter(pk=key(2)).update(shelf=key("no shelf")))


@served
def lock_a_row() -> Any:
    with transaction.atomic():
        return Item.objects.select_for_update().get(pk=key(3)).title


@served
def annotate_with_count() -> Any:
    return [(shelf.name, shelf.n) for shelf in Shelf.objects.filter(name="Shelf 999").annotate(n=Count("item"))]


@served
def upsert() -> Any:
    shelves = [Shelf(id=key("shelf 998"), name="Top shelf")]
    Shelf.objects.bulk_create(shelves, update_conflicts=True, unique_fields=["id"], update_fields=["name"])
    return Shelf.objects.get(pk=key("shelf 998")).name


def _refused(write: Callable[[], object]) -> str:
    try:
        with transaction.atomic():
            write()
    except IntegrityError:
        return "refused"
    return "accepted"
