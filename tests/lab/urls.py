import json
import os
import sys
import time
from contextlib import nullcontext

from asgiref.sync import sync_to_async
from django.db import connection, transaction
from django.db.backends.signals import connection_created
from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.urls import path

from tests.lab import side_commits, stunts
from tests.lab.models import Book, Shelf
from tests.lab.operations import OPERATIONS, Dice, caught, new_book, sql

# Sequences advance in a rebuild, so the tables with serial keys are compared without them.
TABLES = [
    *["lab_shelf", "lab_tag", "lab_book", "lab_novel", "typed", "pair", "heap", "seat", "node", "event", "doc"],
    *['"Side"."Note"', "soft", "stock", "ruled", "guarded", "(SELECT ruled FROM ruled_log)"],
    "(SELECT tableoid::regclass, * FROM city)",
    "(SELECT book_id, tag_id FROM lab_book_tags)",
    "(SELECT what, doc, body FROM audit)",
]


if on_connect := os.environ.get("LAB_ON_CONNECT"):
    connection_created.connect(lambda connection, **kwargs: connection.connection.execute(on_connect), weak=False)


def answer(value, status=200):
    return JsonResponse({"result": value}, status=status, headers={"Worker": os.getpid()})


def operate(request, name, seed):
    return answer(OPERATIONS[name](Dice(seed)))


@transaction.non_atomic_requests
def operate_in_autocommit(request, name, seed):
    return operate(request, name, seed)


@transaction.non_atomic_requests
def stream(request, name, seed):
    def lines():
        yield "before\n"
        yield json.dumps([caught(new_book, Dice(seed)), Book.objects.count()])

    async def async_lines():
        for line in await sync_to_async(list)(lines()):
            yield line

    return StreamingHttpResponse(async_lines() if hasattr(request, "scope") else lines())


@transaction.non_atomic_requests
async def operate_async(request, name, seed):
    d = Dice(seed)
    await Shelf.objects.aupdate_or_create(id=d.id(6), defaults={"name": f"async {seed}"})
    await Book.objects.acreate(id=d.id(16), shelf_id=d.id(5), title=d.text())
    return answer(await sync_to_async(OPERATIONS[name])(d))


@transaction.non_atomic_requests
def state(request):
    dumps = ", ".join(f"ARRAY(SELECT t::text FROM {table} t ORDER BY 1)" for table in TABLES)
    return answer(dict(zip(TABLES, sql(f"SELECT {dumps}")[0], strict=True)))


@transaction.non_atomic_requests
def run_sql(request):
    """Steps are SQL, or a number of seconds to sleep."""
    body, results = json.loads(request.body), []
    with transaction.atomic() if body.get("atomic") else nullcontext():
        for step in body["steps"]:
            if isinstance(step, str):
                with connection.cursor() as cursor:
                    cursor.execute(step)
                    results.append(cursor.fetchall() if cursor.description else cursor.rowcount)
            else:
                time.sleep(step)
    return answer(results)


@transaction.non_atomic_requests
def stunt(request, name):
    Shelf.objects.filter(id=1).update(name="before the stunt")
    return answer(getattr(stunts, name)())


@transaction.non_atomic_requests
def side_commit(request, name):
    return answer(getattr(side_commits, name)())


@transaction.non_atomic_requests
def falsy(request):
    class Empty(HttpResponse):
        def __len__(self):
            return 0

    stunts.write()
    return Empty(status=204, headers={"Cache-Control": "public, s-maxage=600"})


def handler500(request):
    error = sys.exc_info()[1]
    return answer([type(error).__name__, getattr(error.__cause__, "sqlstate", None)], status=500)


urlpatterns = [
    path("atomic/<name>/<int:seed>", operate),
    path("autocommit/<name>/<int:seed>", operate_in_autocommit),
    path("stream/<name>/<int:seed>", stream),
    path("async/<name>/<int:seed>", operate_async),
    path("falsy", falsy),
    path("state", state),
    path("sql", run_sql),
    path("stunt/<name>", stunt),
    path("side/<name>", side_commit),
]
