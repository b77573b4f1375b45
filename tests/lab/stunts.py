"""Views' attempts to get out of a session, or to be awkward in one. Each first renames shelf 1."""

import asyncio
import multiprocessing
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

from asgiref.sync import async_to_sync, sync_to_async
from django.core.signals import request_finished
from django.db import connection, connections, transaction

from tests.lab.models import Account, Shelf

STANDING = ThreadPoolExecutor(1)
late = []
jobs = queue.Queue()


def write(using="default"):
    return Shelf.objects.using(using).filter(id=2).update(name="stunt")


def driver_commit():
    write()
    connection.connection.commit()


def driver_commit_in_atomic():
    with transaction.atomic():
        write()
        connection.connection.commit()


def driver_cursor():
    with connection.connection.transaction():
        connection.connection.execute("UPDATE lab_shelf SET name = 'stunt' WHERE id = 2")


def close_and_go_on():
    connection.close()
    connections.close_all()
    write()


def unjoined_thread():
    threading.Thread(target=lambda: (time.sleep(0.1), write())).start()


def standing_executor():
    STANDING.submit(write).result()


def thread_pool():
    with ThreadPool(2) as pool:
        pool.map(write, ["default"])


def thread_inside_atomic():
    with transaction.atomic():
        Shelf.objects.filter(id=3).update(book_count=0)
        standing_executor()


@async_to_sync
async def to_thread():
    await asyncio.to_thread(write)


def insensitive_thread():
    async_to_sync(sync_to_async(write, thread_sensitive=False))()


def replica():
    with transaction.atomic(using="replica"):
        write("replica")


def own_wrapper():
    with connections.create_connection("default").cursor() as cursor:
        cursor.execute("UPDATE lab_shelf SET name = 'stunt' WHERE id = 2")


def when_finished():
    def receiver(**kwargs):
        request_finished.disconnect(receiver)
        write()

    request_finished.connect(receiver, weak=False)


def libpq_commit():
    connection.connection.pgconn.exec_(b"COMMIT")
    write()


def libpq_rollback():
    connection.connection.pgconn.exec_(b"ROLLBACK")
    write()


def other_database():
    with connections["other"].cursor() as cursor:
        cursor.execute("SELECT 1")
        cursor.execute("CREATE TABLE escaped (id int)")


def other_process():
    multiprocessing.get_context("fork").Process(target=write).start()


def lazy_worker():
    def serve():
        while True:
            jobs.get()()
            jobs.task_done()

    if not hasattr(jobs, "worker"):
        jobs.worker = threading.Thread(target=serve, daemon=True)
        jobs.worker.start()
    jobs.put(write)
    jobs.join()


def outliving_thread():
    def work():
        time.sleep(2.5)
        try:
            late.append(write())
        except Exception as error:
            late.append(str(error))

    threading.Thread(target=work, daemon=True).start()


def what_happened_later():
    return late


def change_password():
    account = Account.objects.get(api_token="token-of-account-1")
    account.password = "new-hash-of-account-1"
    account.save()
    Account.objects.filter(id=2).delete()


def is_agent(request):
    return request.headers.get("User-Agent") == "agent"
