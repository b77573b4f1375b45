"""What the differential test draws from. Each takes a seeded `Dice` and returns something that JSON can hold."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from django.db import DatabaseError, IntegrityError, connection, transaction
from django.db.models import F

from tests.lab.models import Book, Novel, Shelf, Tag

OPERATIONS = {}
TEXTS = ["", " ", "plain", 'say "hi", (ok)', "back\\slash", "it's", "NULL", "two\nlines", "é漢😀", "%s $1", "{a,b}"]
SAMPLES = {
    "small": ["-32768", "7"],
    "big": ["9223372036854775807", "0"],
    "exact": ["1.10", "1.1", "NaN", "12345678901234567890.000000000000000001"],
    "fixed": ["1.5", "-0.001"],
    "single": ["0.1", "NaN"],
    "double": ["0.30000000000000004", "-Infinity", "1e-320", "-0"],
    "flag": ["t", "f"],
    "words": TEXTS,
    "short": TEXTS,
    "padded": ["a", "ab  "],
    "raw": ["\\x00ff5c22", ""],
    "doc": ['{"b":  1, "a": 1, "a": 2}', "null"],
    "docb": ["null", '"null"', '{"n": 1.10, "s": "a\\"b\\\\"}', "[]"],
    "ints": ["{}", "{1,NULL}", "{{1,2},{3,4}}", "[0:1]={5,6}"],
    "texts": ['{"a b","NULL",NULL,"\\"",""}'],
    "docs": ['{"null",NULL}'],
    "day": ["2026-02-28", "infinity", "0044-03-15 BC"],
    "clock": ["23:59:59.999999"],
    "zoned": ["10:00+05:30"],
    "stamp": ["2026-01-01 00:00:00.5"],
    "stamptz": ["2026-10-25 02:30+02", "-infinity"],
    "gap": ["1 mon -2 days 03:00", "24 hours"],
    "uid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "address": ["127.0.0.1", "127.0.0.0/8"],
    "mac": ["08:00:2b:01:02:03"],
    "bits": ["101"],
    "varbits": ["", "10011"],
    "cash": ["1234.56"],
    "spot": ["(1.5,2)"],
    "period": ["[2026-01-01,2026-02-01)", "empty"],
    "spread": ["{[1,3),[5,9)}"],
    "lexemes": ["a:1 'b c':2"],
    "markup": ["<a b='1'>&amp;</a>"],
    "feeling": ["glad", "sad"],
    "pair": ['(1,"a ""b""")', "(,)"],
    "twice": ["2", "3"],
    '"Odd ""name"" %%s"': TEXTS,
}


class Dice(random.Random):
    def id(self, top=8):
        return self.randint(1, top)

    def text(self):
        return self.choice(TEXTS)


def operation(function):
    OPERATIONS[function.__name__] = function
    return function


def sql(statement, *params):
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return sorted(cursor.fetchall(), key=repr) if cursor.description else cursor.rowcount


def caught(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except DatabaseError as error:
        return [type(error).__name__, getattr(error.__cause__, "sqlstate", None)]


def new_book(d):
    return Book.objects.create(id=d.id(16), shelf_id=d.id(5), title=d.text()).pk


@operation
def orm_writes(d):
    return d.choice(
        [
            lambda: new_book(d),
            lambda: Shelf.objects.create(id=d.id(6), name=f"shelf {d.id()}").pk,
            lambda: Book.objects.filter(id=d.id()).update(shelf_id=d.id(5), title=d.text()),
            lambda: Shelf.objects.filter(id=d.id(6)).update(name=f"shelf {d.id()}"),
            lambda: Book.objects.filter(id=d.id(16)).delete(),
            lambda: [book.save() for book in Book.objects.filter(id=d.id())],
        ]
    )()


@operation
def bulk_writes(d):
    books = [Book(id=n, shelf_id=d.id(4), title=d.text()) for n in d.sample(range(1, 17), 3)]
    Book.objects.bulk_create(books, ignore_conflicts=True)
    Book.objects.bulk_update(books, ["title"])
    return Book.objects.filter(shelf_id=d.id(4)).update(pages=F("pages") + d.randint(-2, 3))


@operation
def upsert(d):
    tags = [Tag(slug=f"tag{d.id()}", rank=d.id(12))]
    return len(Tag.objects.bulk_create(tags, update_conflicts=True, unique_fields=["slug"], update_fields=["rank"]))


@operation
def links(d):
    for book in Book.objects.filter(id=d.id()):
        book.tags.set({f"tag{d.id(5)}" for _ in range(d.id(3))})


@operation
def inheritance(d):
    if d.random() < 0.3:
        return Novel.objects.filter(id=d.id(16)).delete()
    return Novel(id=d.id(16), shelf_id=d.id(4), title=d.text(), hero=d.text()).save()


@operation
def cascade(d):
    if d.random() < 0.2:
        return Shelf.objects.filter(id=d.id(6)).delete()
    return [
        caught(sql, "INSERT INTO node VALUES (%s, (SELECT max(id) FROM node), %s)", d.id(12), d.text()),
        caught(sql, "UPDATE node SET parent = %s WHERE id = %s", d.id(), d.id()),
        sql("DELETE FROM node WHERE id = %s", d.id(16)),
    ]


@operation
def key_change(d):
    return [
        caught(sql, "UPDATE node SET id = %s WHERE id = %s", d.id(12), d.id()),
        caught(sql, "UPDATE lab_tag SET slug = %s WHERE slug = %s", f"tag{d.id()}", f"tag{d.id()}"),
        caught(sql, "UPDATE pair SET a = %s WHERE a = %s", d.id(4), d.id(4)),
    ]


@operation
def unique_swap(d):
    tags = list(Tag.objects.order_by("slug"))
    first, second = d.sample(tags, 2)
    for slug, rank in ((first.slug, -1), (second.slug, first.rank), (first.slug, second.rank)):
        Tag.objects.filter(slug=slug).update(rank=rank)


@operation
def deferrable(d):
    swap = sql("UPDATE seat SET place = 5 - place")
    with transaction.atomic():
        if d.random() < 0.5:
            sql("SET CONSTRAINTS ALL DEFERRED")
        sql("UPDATE seat SET place = %s WHERE id = %s", d.id(6), d.id(4))
        return [swap, sql("SELECT count(*) FROM seat")]


@operation
def cte(d):
    moved = "WITH gone AS (DELETE FROM pair WHERE a = %s RETURNING *) INSERT INTO heap SELECT a, note FROM gone"
    return [sql(moved, d.id(6)), caught(sql, "INSERT INTO pair VALUES (%s, %s, NULL)", d.id(4), d.text())]


@operation
def select_that_writes(d):
    return [caught(sql, "SELECT add_pair(%s)", d.id()), caught(sql, "SELECT 1 / 0")]


@operation
def copy(d):
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy("COPY pair FROM STDIN") as rows:
        for _ in range(2):
            rows.write_row((d.id(6), d.text(), d.text()))


@operation
def keyless(d):
    one = "ctid = (SELECT ctid FROM heap WHERE n = %s ORDER BY note, doc::text LIMIT 1)"
    return d.choice(
        [
            lambda: sql("INSERT INTO heap SELECT %s, %s, '{}' FROM generate_series(1, 2)", d.id(3), d.choice("xy")),
            lambda: sql("UPDATE heap SET n = n %% 3 + 1, note = %s WHERE n <= %s", d.choice("xy"), d.id(3)),
            lambda: sql(f"DELETE FROM heap WHERE {one}", d.id(3)),
        ]
    )()


@operation
def partitions(d):
    return [
        caught(sql, "INSERT INTO event VALUES (%s, %s, %s)", d.id(), d.randint(0, 2), d.text()),
        caught(sql, "UPDATE event SET region = 1 - region, note = %s WHERE id = %s", d.text(), d.id()),
        sql("DELETE FROM event_1 WHERE id = %s", d.id()),
    ]


@operation
def other_schema(d):
    return sql(
        'INSERT INTO "Side"."Note" VALUES (%s, %s) ON CONFLICT (id) DO UPDATE SET v = excluded.v', d.id(3), d.text()
    )


@operation
def triggers(d):
    return d.choice(
        [
            lambda: sql("UPDATE doc SET body = %s WHERE id <= %s", d.text(), d.id(4)),
            lambda: sql("INSERT INTO doc VALUES (%s, %s)", d.id(5), d.text()),
            lambda: sql("DELETE FROM doc WHERE id = %s", d.id(6)),
        ]
    )()


@operation
def column_types(d):
    values = {name: d.choice([*SAMPLES[name], None]) for name in d.sample(sorted(SAMPLES), 10)}
    if d.random() < 0.5:
        return sql(f"UPDATE typed SET {' = %s, '.join(values)} = %s WHERE id = %s", *values.values(), d.id(5))
    insert = f"INSERT INTO typed (id, {', '.join(values)}) OVERRIDING SYSTEM VALUE VALUES (%s{', %s' * len(values)})"
    return [sql("DELETE FROM typed WHERE id = %s", d.id()), sql(insert, d.id(), *values.values())]


@operation
def caught_errors(d):
    return [caught(new_book, d) for _ in range(3)]


@operation
def nested_atomic(d):
    events = []
    with transaction.atomic(durable=d.random() < 0.3):
        transaction.on_commit(lambda: events.append(["committed", caught(new_book, d)]))
        for step in range(2):
            with suppress(IntegrityError, KeyError), transaction.atomic():
                transaction.on_commit(lambda step=step: events.append(step))
                events.append(new_book(d))
                if d.random() < 0.3:
                    raise KeyError
        events.append(list(Shelf.objects.select_for_update().filter(id=d.id(4)).values_list("name")))
        transaction.set_rollback(d.random() < 0.2)
    return events


@operation
def broken_atomic(d):
    with transaction.atomic():
        return [caught(new_book, d), caught(sql, "SELECT 1 / %s", d.randint(0, 1)), caught(new_book, d)]


@operation
def manual_transaction(d):
    transaction.set_autocommit(False)
    try:
        return [[caught(new_book, d), caught(d.choice([transaction.commit, transaction.rollback]))] for _ in range(2)]
    finally:
        transaction.rollback()
        transaction.set_autocommit(True)


@operation
def lock_outside_atomic(d):
    return len(Book.objects.select_for_update().filter(id=d.id()))


@operation
def local_settings(d):
    with transaction.atomic():
        sql("SET LOCAL timezone = 'Asia/Tokyo'")
        sql("SELECT set_config('lab.who', %s, true)", "someone")
        inside = sql("UPDATE typed SET stamptz = '2026-01-01 09:00' WHERE id = %s RETURNING stamptz::text", d.id(3))
    return [inside, sql("SELECT current_setting('timezone'), coalesce(current_setting('lab.who', true), '')")]


@operation
def iterate_while_writing(d):
    seen = []
    for book in Book.objects.order_by("id").iterator(chunk_size=2):
        seen.append([book.pk, caught(sql, "SELECT 1 / 0") if book.pk == 2 and not connection.in_atomic_block else 0])
        Book.objects.filter(id=book.pk + 1, pages__lt=d.id()).update(pages=F("pages") + 1)
    return seen


@operation
def raises(d):
    new_book(d)
    raise ValueError("after the write")


@operation
def in_threads(d):
    if connection.in_atomic_block:  # a thread's commit could not outlive the request's rollback: a documented limit
        return None
    results = []

    def work():
        with suppress(DatabaseError), transaction.atomic():
            results.append(new_book(d))
        connection.close()

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    with ThreadPoolExecutor(1) as executor:
        executor.submit(work).result()
    return [results, Book.objects.using("replica").count()]


@operation
def redirected_by_a_trigger(d):
    statements = [
        ("DELETE FROM soft WHERE id = %s", d.id(6)),
        ("DELETE FROM soft WHERE id >= %s", d.id(6)),  # deletes some rows, and updates others
        ("UPDATE soft SET alive = true, note = %s WHERE id = %s", d.text(), d.id(6)),
        ("INSERT INTO soft (id) VALUES (%s)", d.id(6)),
    ]
    return sql(*d.choice(statements))


@operation
def through_views(d):
    statements = [
        ("UPDATE shown_stock SET quantity = quantity + 1, note = %s WHERE number = %s", d.text(), d.id(4)),
        ("DELETE FROM shown_stock WHERE number = %s", d.id(4)),
        ("INSERT INTO dozens VALUES (%s, %s)", d.id(5), d.id()),
        ("UPDATE dozens SET dozens = dozens + 1 WHERE id <= %s", d.id(4)),
    ]
    return sql(*d.choice(statements))


@operation
def under_rules(d):
    statements = [
        ("INSERT INTO ruled (id) VALUES (%s)", d.id(6)),
        ("UPDATE ruled SET note = %s, hidden = false WHERE id = %s", d.text(), d.id(4)),
        ("DELETE FROM ruled WHERE id = %s", d.id(4)),
    ]
    return sql(*d.choice(statements))


@operation
def with_inheritance(d):
    table = d.choice(["city", "ONLY city", "capital"])
    statements = [
        (f"DELETE FROM {table} WHERE id = %s", d.id(4)),
        (f"UPDATE {table} SET note = %s WHERE id = %s", d.text(), d.id(4)),
        (f"INSERT INTO {table.split()[-1]} VALUES (%s)", d.id(4)),
    ]
    return sql(*d.choice(statements))


@operation
def between_partitions(d):
    return sql("UPDATE event SET region = 1 - region, note = note || '!' WHERE id <= %s", d.id(4))


@operation
def under_row_security(d):
    statements = [
        ("INSERT INTO guarded VALUES (%s, %s)", d.id(6), d.choice(["all", "all", "ada"])),
        ("UPDATE guarded SET note = %s WHERE id >= %s", d.text(), d.id(4)),
        ("DELETE FROM guarded WHERE id = %s", d.id(4)),
    ]
    return sql(*d.choice(statements))
