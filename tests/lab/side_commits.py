"""Work that a second connection commits while the first is in a transaction that then fails."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from django.db import IntegrityError, connection, connections, transaction
from django.db.models import F

from tests.lab.models import Account, Book, Shelf, Tag


@contextmanager
def failing(block=transaction.atomic):
    with suppress(ZeroDivisionError), block():
        Shelf.objects.filter(id=3).update(name="undone")
        yield
        raise ZeroDivisionError


def log(slug, rank):
    Tag.objects.using("replica").create(slug=slug, rank=rank)


def progress():
    Account.objects.using("replica").filter(id=1).update(balance=F("balance") + 10)


def rows_of_each_kind():
    with failing():
        log("first", 901)
        log("second", 902)
        Tag.objects.using("replica").filter(slug="first").update(rank=903)
        Tag.objects.using("replica").filter(slug="second").delete()
        progress()
        progress()


def rows_with_triggers():
    with failing(), connections["replica"].cursor() as cursor:
        Book.objects.using("replica").create(id=900, shelf_id=2, title="counted")
        cursor.execute("INSERT INTO doc (id, body) VALUES (900, 'audited')")


def a_savepoint_fails():
    with transaction.atomic():
        log("before", 901)
        with failing():
            log("inside", 902)
            progress()
        progress()
        Account.objects.filter(id=1).update(balance=F("balance") * 2)


def a_savepoint_and_then_the_whole_fail():
    with failing():
        with failing():
            log("inside", 901)
        log("after", 902)


def a_savepoint_of_psycopgs_fails():
    with transaction.atomic(), failing(connection.connection.transaction):
        log("inside", 901)


def the_commit_fails():
    with suppress(IntegrityError), transaction.atomic():
        Book.objects.create(id=900, shelf_id=999, title="orphan")
        log("kept", 901)


def the_second_connection_fails_too():
    with failing():
        log("kept", 901)
        with suppress(ZeroDivisionError), transaction.atomic(using="replica"):
            log("undone", 902)
            raise ZeroDivisionError


def a_thread_inside_the_second_connections_transaction():
    def on_a_thread():
        log("thread", 902)
        connections.close_all()

    with failing(), transaction.atomic(using="replica"), ThreadPoolExecutor(1) as pool:
        log("alias", 901)
        pool.submit(on_a_thread).result()


def a_row_that_needs_one_of_the_failed_block():
    with failing():
        Shelf.objects.create(id=900, name="new")
        with suppress(IntegrityError):
            Book.objects.using("replica").create(id=900, shelf_id=900, title="orphan")
        log("kept", 901)
